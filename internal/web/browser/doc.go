// Package browser tests the console in Chromium, against the real binary. With ROTA_TEST_SHOTS set to
// a folder, the tests also save each view there: light, dark and at a phone's width.
package browser
