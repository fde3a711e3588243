// Package bench measures the real rota binary, where it can beside another program that does the
// same job. It holds only benchmarks, for Linux. .ci/bench runs those of the goals, and
// `.ci/bench .` all of them.
package bench
