// A tool, in TypeScript: the model reads one field of a JSON file, not all of it. Node runs it as it is.

import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { createInterface } from "node:readline";

type Arguments = { path: string; keys: string[] };
type Frame =
  | { type: "hello_ack"; cwd: string }
  | { type: "tool_call"; id: string; args: Arguments }
  | { type: "shutdown" };

const send = (frame: object) => process.stdout.write(JSON.stringify(frame) + "\n");
const answer = (id: string, text: string, is_error: boolean) =>
  send({ type: "tool_result", id, content: [{ type: "text", text }], is_error });
let cwd = "";

async function field({ path, keys }: Arguments): Promise<string> {
  let value = JSON.parse(await readFile(resolve(cwd, path), "utf8"));
  for (const key of keys) {
    const present = Object.keys(value ?? {});
    if (!present.includes(key)) throw new Error(`there is no ${key}; there are: ${present.slice(0, 50).join(", ")}`);
    value = value[key];
  }
  return JSON.stringify(value, null, 2);
}

send({ type: "hello", name: "json-field" });
send({
  type: "register_tool",
  name: "json_field",
  description: "Read one value of a JSON file. keys lead to it from the top.",
  schema: {
    type: "object",
    properties: { path: { type: "string" }, keys: { type: "array", items: { type: "string" } } },
    required: ["path", "keys"],
  },
  read_only: true,
});
send({ type: "ready" });

for await (const line of createInterface({ input: process.stdin })) {
  const frame: Frame = JSON.parse(line);
  if (frame.type === "hello_ack") cwd = frame.cwd;
  if (frame.type === "tool_call") {
    field(frame.args).then(
      (text) => answer(frame.id, text, false),
      (error: Error) => answer(frame.id, error.message, true),
    );
  }
}
