// Package bench measures the real rota binary, where it can beside another program that does the
// same job. It holds only benchmarks. Those that need a program from .ci run with ROTA_TEST_REAL=1:
//
//	PATH=$PWD/.ci/node_modules/.bin:$PATH ROTA_TEST_REAL=1 go test ./internal/bench -bench . -benchtime 30x
package bench
