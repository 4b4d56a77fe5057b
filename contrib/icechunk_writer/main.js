// Runs the call that __init__.py sends, with Icechunk's own library, and prints its result.
const fs = require("fs");
const path = require("path");
const { Repository, Storage } = require("@earthmover/icechunk");

async function commit(repository, { branch, message, folder, virtual, deleted }) {
  const session = await repository.writableSession(branch);
  const files = folder ? fs.readdirSync(folder, { recursive: true }) : [];
  const isDocument = (key) => path.basename(key) === "zarr.json";

  files.sort((a, b) => isDocument(b) - isDocument(a) || a.length - b.length);
  for (const key of files.filter((key) => fs.statSync(path.join(folder, key)).isFile()))
    await session.store.set(key, fs.readFileSync(path.join(folder, key)));
  for (const [array, chunks] of Object.entries(virtual)) {
    for (const chunk of chunks) chunk.lastModified &&= new Date(chunk.lastModified * 1000);
    await session.store.setVirtualRefs(array, chunks, false);
  }
  for (const key of deleted) await session.store.delete(key);
  return session.commit(message);
}

async function copyOut(repository, folder) {
  const { store } = await repository.readonlySession({ branch: "main" });

  for (const key of await store.list()) {
    fs.mkdirSync(path.dirname(path.join(folder, key)), { recursive: true });
    fs.writeFileSync(path.join(folder, key), await store.get(key));
  }
}

async function main({ folder, format, config, call, values }) {
  const storage = await Storage.newLocalFilesystem(folder);
  const repository = await Repository.openOrCreate(storage, config, format);
  const own = { commit, copyOut }[call];

  console.log(JSON.stringify((await (own ? own(repository, ...values) : repository[call](...values))) ?? null));
}

main(JSON.parse(fs.readFileSync(0)));
