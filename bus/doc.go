// Package bus is rota's use of NATS: the embedded server, connections that outlast its restarts, logs
// with conditional appends, requests and leases. No other package spells a subject or a stream name.
//
// # Getting a connection
//
//  1. To embed a server, call [StartServer] with [ServerOptions], and then [Server.Connect]. To use a NATS
//     server that is running, call [Connect] with [Options].
//  2. Hand the [Conn] to packages threads, agents and keeper.
//  3. Call [Conn.Close], and then [Server.Shutdown]. [Conn.Done] and [Conn.Err] tell of an earlier end.
//
// These, and [Error] with the Err values, are the stable API. An Error keeps its code across the bus, so
// errors.Is works on the answer of another process.
//
// # For rota's own packages
//
// All else may change in any release. Values cross the bus as JSON, and may have up to 256 MiB.
//
//   - A [Topic] names stored records. Write with [Conn.Append], which fails if another writer got there
//     first, or with [Update], which then tries again. Read with [Conn.Last], [Conn.Scan] and [Conn.Follow].
//   - An [Endpoint] answers [Conn.Request], once [Conn.Serve] has given it a handler.
//   - A [Feed] carries messages that are not stored, and may be lost.
//   - [Conn.Lead] chooses one process among several.
//   - [Conn.Backup], [Conn.Restore], [Conn.Verify] and [Salvage] work on the whole store.
//   - [Advice] on an Error says what the caller can do, without naming a flag or a command.
package bus
