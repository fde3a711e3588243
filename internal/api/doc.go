// Package api holds the tests of what rota's public packages export.
package api
