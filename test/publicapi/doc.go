// Package publicapi holds the tests of what rota's public packages export.
package publicapi
