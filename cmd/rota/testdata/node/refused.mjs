import { nc, project, send } from "./rota.mjs";

const [thread, name] = process.argv.slice(2);
const post = { thread, by: { project, name }, text: "too early" };
for (const command of [post, { ...post, text: "" }, { ...post, thread: "nosuchthread" }]) {
  console.log(await send("post", command).then(() => "accepted", (refusal) => refusal.code));
}
await nc.close();
