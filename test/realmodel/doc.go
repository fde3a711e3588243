// Package realmodel runs the built rota against a real model, behind the real llama-server and Ollama.
// Its tests are skipped unless .ci/real runs them.
//
// The model is too small to follow instructions, so the tests assert on protocol and accounting.
// A proxy between rota and the server records each exchange. It also adds to each model call what
// keeps the model on course: a stop word, or a grammar that forces an answer or a tool call.
package realmodel
