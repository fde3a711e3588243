import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { encode } from "gpt-tokenizer";

const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: "rota", args: ["mcp", "--as", "alice"], env: process.env }));
const { tools } = await client.listTools();
const tokens = encode(JSON.stringify(tools) + client.getInstructions()).length;
console.log(`${tokens} tokens`);
assert.ok(tokens < 1500, `the tools and instructions take ${tokens} tokens`);

const called = new Set();
async function call(name, args, expected) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, `${name}: ${result.content[0].text}`);
  assert.match(result.content[0].text, expected);
  called.add(name);
  return result.content[0].text;
}

await call("thread_new", { subject: "Totals", text: "In cents?" }, /\w{8}/);
const thread = JSON.parse(execFileSync("rota", ["thread", "list", "--json"]))[0].id;
await call("thread_list", {}, /Totals/);
await call("thread_post", { thread, text: "Or floats?" }, /Posted/);
await call("thread_wait", { timeout: 0.1 }, /[Nn]o/);
execFileSync("rota", ["post", thread, "--as", "bob", "Cents."]);
await call("thread_wait", {}, /from="bob"[^]*Cents\./);
await call("thread_read", { thread, after: 1 }, /Or floats\?/);
await call("thread_diff", { thread }, /No file has changed/);
await call("keeper_read", { tags: ["style"] }, /Use tabs/);
await call("keeper_search", { query: "tabs" }, /style/);
await call("keeper_save", { tag: "plan", content: "Ship it" }, /plan/);
await call("ask_human", { question: "Which colour?" }, /blue/);
await call("claim_files", { paths: ["src"] }, /src/);
await call("project_context", {}, /shop has 0 routes/);
await call("thread_resolve", { thread, resolution: "Cents" }, /resolved/i);
assert.deepEqual([...called].sort(), tools.map((tool) => tool.name).sort());
assert.deepEqual(
  tools.filter((tool) => tool.annotations.readOnlyHint).map((tool) => tool.name).filter((name) => /post|new|resolve|save|claim/.test(name)),
  [],
);

const { resources } = await client.listResources();
assert.deepEqual(resources.map((r) => r.uri).sort(), ["rota://notes/plan", "rota://notes/style", `rota://threads/${thread}`]);
assert.match((await client.readResource({ uri: `rota://threads/${thread}` })).contents[0].text, /resolved[^]*Cents\./);
assert.equal((await client.readResource({ uri: "rota://notes/style" })).contents[0].text, "Use tabs");
await assert.rejects(client.readResource({ uri: "rota://notes/none" }), /not found/i);
await client.close();
