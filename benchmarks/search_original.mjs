// The original's search, answering one JSON line with another. See search.py.
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'

const module = `${process.argv[2]}/dist/packages/capability-discovery/src/catalog.js`
const { buildToolCapability, searchCapabilities } = await import(pathToFileURL(module))
let entries = []
for await (const line of createInterface({ input: process.stdin })) {
  const { tools, query } = JSON.parse(line)
  if (tools) entries = tools.map((tool) => ({ ...buildToolCapability(tool), ref: tool.id }))
  const started = performance.now()
  // It refuses longer queries.
  const hits = query ? searchCapabilities(entries, query.slice(0, 512), { limit: 5 }) : []
  console.log(JSON.stringify([hits.map((hit) => hit.ref), performance.now() - started]))
}
