// Drive `zot rpc` from Node, with no packages:  node client.mjs "PROMPT" [zot's flags]
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const [message, ...flags] = process.argv.slice(2);
const zot = spawn(process.env.ZOT_BINARY ?? "zot", ["rpc", ...flags], { stdio: ["pipe", "pipe", "inherit"] });
const send = (command) => zot.stdin.write(JSON.stringify(command) + "\n");

send({ id: "1", type: "hello", token: process.env.ZOTCORE_RPC_TOKEN });
send({ id: "2", type: "prompt", message });

process.exitCode = 1;
for await (const line of createInterface({ input: zot.stdout })) {
  const frame = JSON.parse(line);
  if (frame.type === "text_delta") process.stdout.write(frame.delta);
  if (frame.type === "tool_call") console.error(`[${frame.name}]`);
  if (frame.type === "retry") console.log(`\n[starting again: ${frame.error}]`);
  if (frame.type === "done" || frame.success === false) {
    console.log();
    if (frame.error) console.error(frame.error);
    if (frame.reason === "end") process.exitCode = 0;
    zot.stdin.end(); // zot exits when its stdin closes
  }
}
