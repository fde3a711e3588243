// rota has a CLI's runtime, Node or Bun, load this script first. It reports the CLI's model calls on standard
// output, and holds each back until rota has admitted it. Of a request it reads only the method and the path.
"use strict";

const { AsyncLocalStorage } = require("node:async_hooks");
const { subscribe } = require("node:diagnostics_channel");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { isMainThread } = require("node:worker_threads");
const zlib = require("node:zlib");

/** @typedef {{name?: string, code?: unknown, cause?: {code?: unknown}}} Failure */

const modelPath = /(\/chat\/completions|\/responses|\/v\d\w*\/messages|\/converse(-stream)?|:(stream)?(generateContent|rawPredict))$/i;
const keptHeaders = ["content-type", "retry-after", "retry-after-ms"];
// A response states its usage at its start or at its end, so the middle of a long one is left out.
// The ends are longer than any one event, of which the last may repeat all that the model has written.
const keptBytes = 4 << 20;
const pulseMillis = 250;
const longestPauseMillis = 100;
const abandonment = { name: "AbortError" };

const write = process.stdout.write.bind(process.stdout);
// inFetch keeps a call of the global fetch from being seen again in undici, on which Node builds it.
const inFetch = new AsyncLocalStorage();
let lastID = 0;

/** @param {string} method @param {object} params */
function tell(method, params) {
  write(JSON.stringify({ jsonrpc: "2.0", method: "_rota/" + method, params }) + "\n");
}

/** @param {string | undefined} method @param {unknown} target */
function isModelCall(method, target) {
  return method?.toUpperCase() === "POST" && modelPath.test(String(target).split("?")[0]);
}

class Call {
  id = ++lastID;
  status = 0;
  /** @type {Record<string, unknown>} */
  headers = {};
  /** @type {unknown} */
  encoding;
  /** @type {Buffer[]} */
  chunks = [];
  pulsed = 0;
  ended = false;

  constructor() {
    tell("call_began", { id: this.id });
  }

  /**
   * admitted resolves once rota allows the call, or the CLI has given it up.
   * @param {AbortSignal} [signal]
   */
  async admitted(signal) {
    let pause = 1;
    while (!this.ended && !signal?.aborted && lastAdmitted() < this.id) {
      await new Promise((resolve) => setTimeout(resolve, pause).unref());
      pause = Math.min(2 * pause, longestPauseMillis);
    }
  }

  /** @param {number} status @param {(name: string) => unknown} header */
  respond(status, header) {
    this.status = status;
    for (const name of keptHeaders) {
      this.headers[name] = header(name);
    }
    this.pulse();
  }

  /** @param {Uint8Array} chunk */
  take(chunk) {
    this.chunks.push(Buffer.from(chunk));
    this.pulse();
  }

  pulse() {
    if (performance.now() - this.pulsed >= pulseMillis) {
      this.pulsed = performance.now();
      tell("call_alive", { id: this.id });
    }
  }

  /** @param {Failure} [failure] */
  end(failure) {
    if (this.ended) {
      return;
    }
    this.ended = true;
    tell("call_ended", { id: this.id, status: this.status, headers: this.headers, body: this.body(), error: codeOf(failure) });
  }

  body() {
    const bytes = decompress(Buffer.concat(this.chunks), this.encoding);
    if (bytes.length <= 2 * keptBytes) {
      return bytes.toString();
    }
    const tail = bytes.subarray(-keptBytes).toString();
    // What is left of the line that the cut goes through could pass for an event.
    return bytes.subarray(0, keptBytes).toString() + "\n\n" + tail.slice(tail.indexOf("\n") + 1);
  }
}

/**
 * codeOf names a failure without its message, which may quote the request's address or its key.
 * @param {Failure} [failure]
 */
function codeOf(failure) {
  if (!failure || failure.name === abandonment.name) {
    return undefined;
  }
  return String(failure.cause?.code ?? failure.code ?? failure.name);
}

function lastAdmitted() {
  try {
    return Number(fs.readFileSync(path.join(__dirname, "admitted"), "utf8"));
  } catch {
    return 0;
  }
}

/**
 * decompress also takes a body that has broken off.
 * @param {Buffer} bytes @param {unknown} encoding
 */
function decompress(bytes, encoding) {
  try {
    switch (encoding) {
      case "gzip":
      case "deflate":
        return zlib.unzipSync(bytes, { finishFlush: zlib.constants.Z_SYNC_FLUSH });
      case "br":
        return zlib.brotliDecompressSync(bytes, { finishFlush: zlib.constants.BROTLI_OPERATION_FLUSH });
      case "zstd":
        return zlib.zstdDecompressSync(bytes);
    }
  } catch {
    // The CLI cannot read such a body either, and says so itself.
  }
  return bytes;
}

function watchFetch() {
  const plain = globalThis.fetch;

  /** @param {any} input @param {RequestInit} [init] */
  async function watched(input, init) {
    const call = new Call();
    const signal = init?.signal ?? input.signal;
    /** @param {any} error */
    const fail = (error) => call.end(signal?.aborted ? abandonment : error);
    try {
      await call.admitted(signal);
      const response = await inFetch.run(true, plain, input, init);
      call.respond(response.status, (name) => response.headers.get(name));
      return relay(response, call, fail);
    } catch (error) {
      fail(error);
      throw error;
    }
  }

  /** @param {any} input @param {RequestInit} [init] */
  function fetch(input, init) {
    if (isModelCall(init?.method ?? input?.method, input?.url ?? input)) {
      return watched(input, init);
    }
    return plain(input, init);
  }

  globalThis.fetch = Object.assign(fetch, plain);
}

/**
 * relay reads the body as it arrives, so that a call ends even if the CLI never reads it.
 * @param {Response} response @param {Call} call @param {(error: unknown) => void} fail
 */
function relay(response, call, fail) {
  if (!response.body) {
    call.end();
    return response;
  }
  const reader = response.body.getReader();
  /** @type {import("node:stream/web").UnderlyingSource<Uint8Array>} */
  const source = {
    async pull(controller) {
      const next = await reader.read().catch((error) => {
        fail(error);
        throw error;
      });
      if (next.done) {
        call.end();
        controller.close();
      } else {
        call.take(next.value);
        controller.enqueue(next.value);
      }
    },
    cancel(reason) {
      call.end(abandonment);
      return reader.cancel(reason);
    },
  };
  const body = new ReadableStream(source, { highWaterMark: Number.MAX_SAFE_INTEGER });
  return Object.defineProperty(new Response(body, response), "url", { value: response.url });
}

// Qwen Code calls its own copy of undici.
function watchUndici() {
  /** @type {WeakMap<object, Call>} */
  const calls = new WeakMap();

  /** @param {string} channel @param {(call: Call, event: any) => void} take */
  function on(channel, take) {
    subscribe("undici:" + channel, (/** @type {any} */ event) => {
      const call = calls.get(event.request);
      if (call) {
        take(call, event);
      }
    });
  }

  subscribe("undici:request:create", (/** @type {any} */ { request }) => {
    if (!inFetch.getStore() && isModelCall(request.method, request.path)) {
      const call = new Call();
      calls.set(request, call);
      watchData(request, call);
    }
  });
  on("client:sendHeaders", (call, { socket }) => {
    socket.cork();
    call.admitted().then(() => socket.uncork());
  });
  on("request:headers", (call, { response }) => {
    call.encoding = undiciHeader(response.headers, "content-encoding");
    call.respond(response.statusCode, (name) => undiciHeader(response.headers, name));
  });
  on("request:bodyChunkReceived", (call, { request, chunk }) => {
    if (!request.onData) {
      call.take(chunk);
    }
  });
  on("request:trailers", (call) => call.end());
  on("request:error", (call, { error }) => call.end(error));
}

/**
 * watchData sees the body in the versions of undici that have this method, the older of which do not publish it.
 * @param {{onData?: (chunk: Buffer) => unknown}} request @param {Call} call
 */
function watchData(request, call) {
  const plain = request.onData;
  if (plain) {
    request.onData = (chunk) => {
      call.take(chunk);
      return plain.call(request, chunk);
    };
  }
}

/**
 * undiciHeader reads a list in which names and values alternate, or the object that HTTP/2 gives.
 * @param {Buffer[] | Record<string, string>} headers @param {string} name
 */
function undiciHeader(headers, name) {
  if (!Array.isArray(headers)) {
    return headers[name];
  }
  for (let i = 0; i < headers.length; i += 2) {
    if (String(headers[i]).toLowerCase() === name) {
      return String(headers[i + 1]);
    }
  }
  return undefined;
}

// Gemini CLI uses node:http for a Google account.
function watchHTTP() {
  /** @type {any} */
  const agent = http.Agent.prototype;
  const plain = agent.addRequest;
  /** @param {http.ClientRequest} request @param {unknown[]} rest */
  agent.addRequest = function (request, ...rest) {
    if (!isModelCall(request.method, request.path)) {
      return plain.call(this, request, ...rest);
    }
    const call = new Call();
    request.prependListener("response", (response) => watchMessage(response, call));
    request.prependListener("error", (error) => call.end(request.aborted ? abandonment : error));
    request.prependListener("close", () => call.end(abandonment));
    call.admitted().then(() => plain.call(this, request, ...rest));
  };
}

/** @param {http.IncomingMessage} response @param {Call} call */
function watchMessage(response, call) {
  call.encoding = response.headers["content-encoding"];
  call.respond(response.statusCode ?? 0, (name) => response.headers[name]);
  // A listener for data would start the stream before the CLI reads it.
  const push = response.push;
  response.push = (chunk, encoding) => {
    if (chunk === null) {
      call.end();
    } else {
      call.take(chunk);
    }
    return push.call(response, chunk, encoding);
  };
}

// forget gives the programs that the CLI starts the user's own variables.
function forget() {
  for (const name of ["NODE_OPTIONS", "BUN_INSPECT_PRELOAD"]) {
    const own = process.env["ROTA_PROBE_" + name];
    if (own) {
      process.env[name] = own;
    } else {
      delete process.env[name];
    }
    delete process.env["ROTA_PROBE_" + name];
  }
  delete process.env.ROTA_PROBE_OUTPUT;
}

// A launcher passes its variables and its standard output on to the CLI, and prints nothing itself.
function forgetAtFirstOutput() {
  let forgotten = false;
  process.stdout.write = (...args) => {
    if (!forgotten) {
      forgotten = true;
      forget();
    }
    return Reflect.apply(write, undefined, args);
  };
}

// isCLI tells the CLI and its launcher from a program that it has started early, such as an MCP server.
function isCLI() {
  const output = String(fs.fstatSync(1, { bigint: true }).ino);
  process.env.ROTA_PROBE_OUTPUT ??= output;
  return process.env.ROTA_PROBE_OUTPUT === output;
}

function start() {
  if (!isCLI()) {
    forget();
    return;
  }
  forgetAtFirstOutput();
  watchFetch();
  if (!process.versions.bun) {
    watchUndici();
    watchHTTP();
  }
}

if (isMainThread) {
  start();
}
