// Start-up, memory, calls and reloads, beside a Node server, stock Cordis HMR and FastMCP.

import assert from 'node:assert/strict'
import { cpSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { median, medianMs } from '../bench.mjs'

/** @typedef {import('../bench.mjs').Bench} Bench */
/** @typedef {import('../client.mjs').Client} Client */

/**
 * A server with a tool that doubles a number and tells its own version.
 * @typedef {object} Subject
 * @property {() => Promise<Client>} start
 * @property {(client: Client) => Promise<number>} version calls the tool
 * @property {(version: number) => void} edit saves its file in place
 */

/** @typedef {Omit<Subject, 'edit'>} Callable */

const SPAWNS = 15
const EDITS = 40

/** @param {number} version */
const plugin = (version) => `export function apply(ctx) {
  const inputSchema = { type: 'object', properties: { n: { type: 'number' } } }
  ctx.tool({ name: 'get', inputSchema }, ({ n } = { n: 1 }) => ({ version: ${version}, twice: 2 * n }))
}`

/** @param {number} version */
const pythonTool = (version) => `from fastmcp.tools import tool

@tool
def get(n: int) -> dict:
    return {"version": ${version}, "twice": 2 * n}
`

const FASTMCP = `from fastmcp import FastMCP
from fastmcp.server.providers import FileSystemProvider

FastMCP("peer", providers=[FileSystemProvider("tools", reload=True)]).run(show_banner=False)
`

/** @param {Bench} bench */
export async function run(bench) {
  const peers = join(bench.dir, 'peers')
  cpSync(new URL('../peers', import.meta.url), peers, { recursive: true })
  symlinkSync(bench.installed('peers/node_modules'), join(peers, 'node_modules'))
  const ours = cordis(bench, 1)
  const stock = cordis(bench, 1, ['node', '--expose-internals', join(peers, 'cordis_server.mjs')])
  const fastmcp = python(bench)

  const bare = bareRmcp(bench)
  const starts = [
    ours.start,
    () => bench.serve(peers, ['node', 'sdk_server.mjs']),
    () => bench.serve(peers, [bare]),
  ]
  const [first, node, floor] = await spawns(starts)
  assert(first && node && floor)
  const reply = { measure: 'spawn to first reply', unit: 'ms', ours: first.ms }
  bench.report({ ...reply, peer: 'Node on the official SDK', theirs: node.ms })
  bench.report({ ...reply, peer: 'bare rmcp', theirs: floor.ms })
  const memory = { measure: 'idle memory', unit: 'MB', ours: first.mb }
  bench.report({ ...memory, peer: 'Node on the official SDK', theirs: node.mb })
  bench.report({ ...memory, peer: 'bare rmcp', theirs: floor.mb })

  const [used, usedStock, bareNode, leastHost] = await spawns([
    () => startAndCall(ours),
    () => startAndCall(stock),
    () => void bench.exec(peers, 'node', ['-e', '0']),
    () => void bench.exec(peers, 'node', ['--input-type=module', '-e', 'import "node:net"']),
  ])
  assert(used && usedStock && bareNode && leastHost)
  const result = { measure: 'spawn to first plugin result', unit: 'ms', ours: used.ms }
  bench.report({ ...result, peer: 'Node with Cordis in its process', theirs: usedStock.ms })
  bench.report({ ...result, peer: 'node -e 0', theirs: bareNode.ms })
  bench.report({ ...result, peer: 'Node loading one module and its sockets', theirs: leastHost.ms })

  const servers = ['exec node sdk_server.mjs', 'cat | node sdk_server.mjs | cat']
  const subjects = [ours, ...servers.map((command) => sdk(bench, peers, command))]
  const [oursMs = 0, inProcessMs = 0, relayedMs = 0] = await callsInTurns(subjects)
  const call = { measure: 'a plugin call', unit: 'ms', ours: oursMs }
  bench.report({ ...call, peer: 'a tool inside a Node server', theirs: inProcessMs })
  bench.report({ ...call, peer: 'the same behind a relay', theirs: relayedMs })
  bench.report({ ...call, peer: 'FastMCP', theirs: await callMs(fastmcp, 300) })
  const crowded = {
    measure: 'a call among 200 plugins',
    unit: 'ms',
    ours: await callMs(cordis(bench, 200), 3000),
  }
  bench.report({ ...crowded, peer: 'with one', theirs: call.ours })

  const edit = { measure: 'edit to new result', unit: 'ms', ours: await editMs(ours) }
  bench.report({ ...edit, peer: 'stock Cordis HMR', theirs: await editMs(stock) })
  bench.report({ ...edit, peer: 'FastMCP', theirs: await editMs(fastmcp) })
}

/**
 * Whetstone, or else `peer`, in a repository with `count` plugins.
 * @param {Bench} bench
 * @param {number} count
 * @param {string[]} [peer]
 * @returns {Subject}
 */
function cordis(bench, count, peer) {
  const names = Array.from({ length: count }, (_, index) => `p${index}`)
  const root = bench.repository({
    '.whetstone/cordis.yaml': names
      .map((name) => `- { id: ${name}, name: ./plugins/${name}.mjs }\n`)
      .join(''),
    ...Object.fromEntries(names.map((name) => [`.whetstone/plugins/${name}.mjs`, plugin(0)])),
  })
  const last = names.at(-1)
  const invoke = { package: last, tool: 'get', arguments: { n: 1 } }
  return {
    start: () => bench.serve(root, peer),
    version: async (client) =>
      (peer ? await client.call('get') : (await client.call('cordis_invoke', invoke)).result).version,
    edit: (version) => writeFileSync(join(root, `.whetstone/plugins/${last}.mjs`), plugin(version)),
  }
}

/**
 * @param {Bench} bench
 * @returns {Subject}
 */
function python(bench) {
  const root = bench.repository({ 'server.py': FASTMCP, 'tools/get.py': pythonTool(0) })
  const env = { FASTMCP_CHECK_FOR_UPDATES: 'off', FASTMCP_LOG_LEVEL: 'ERROR', PYTHONDONTWRITEBYTECODE: '1' }
  return {
    start: () => bench.serve(root, [bench.installed('fastmcp/bin/python'), 'server.py'], env),
    version: async (client) => (await client.call('get', { n: 1 })).version,
    edit: (version) => writeFileSync(join(root, 'tools/get.py'), pythonTool(version)),
  }
}

/**
 * The floor of a call: a tool in the server's own process, which checks no file.
 * @param {Bench} bench
 * @param {string} peers
 * @param {string} command
 * @returns {Callable}
 */
function sdk(bench, peers, command) {
  return {
    start: () => bench.serve(peers, ['sh', '-c', command]),
    version: async (client) => (await client.call('get', { n: 1 })).version,
  }
}

/** @param {Bench} bench */
function bareRmcp(bench) {
  const build = ['build', '--release', '--locked', '--workspace', '--bin=bare_rmcp', '--message-format=json']
  const messages = bench.exec(fileURLToPath(new URL('.', import.meta.url)), 'cargo', build)
  return String(messages.match(/"executable":"(.+?)"/)?.[1])
}

/** @param {Callable} subject */
async function startAndCall(subject) {
  const client = await subject.start()
  assert((await subject.version(client)) >= 0)
  return client
}

/**
 * For each way to start a server, the median time that it takes and the memory held after it.
 * They take turns, so that a slow spell of the machine costs them alike.
 * A start that gives no client has run a program to its end, and is only timed.
 * @param {(() => Promise<Client> | undefined)[]} starts
 */
async function spawns(starts) {
  /** @type {{ start: () => Promise<Client> | undefined, ms: number[], mb: number[] }[]} */
  const samples = starts.map((start) => ({ start, ms: [], mb: [] }))
  for (let round = 0; round < SPAWNS; round++) {
    for (const { start, ms, mb } of samples) {
      const before = performance.now()
      const client = await start()
      ms.push(performance.now() - before)
      if (!client) continue
      await client.request('tools/list', {}).catch(() => 'a bare server has no tools')
      mb.push(client.residentMb())
      await client.close()
    }
  }
  return samples.map(({ ms, mb }) => ({ ms: median(ms), mb: median(mb) }))
}

/**
 * @param {Subject} subject
 * @param {number} count
 */
async function callMs(subject, count) {
  const client = await startAndCall(subject)
  const ms = await medianMs(count, () => subject.version(client))
  await client.close()
  return ms
}

/**
 * The median time of a call to each subject, from 3,000 calls made in turns of 100.
 * @param {Callable[]} subjects
 */
async function callsInTurns(subjects) {
  const samples = []
  for (const subject of subjects) {
    samples.push({ subject, client: await startAndCall(subject), ms: /** @type {number[]} */ ([]) })
  }
  for (let turn = 0; turn < 30; turn++) {
    for (const { subject, client, ms } of samples) ms.push(await medianMs(100, () => subject.version(client)))
  }
  await Promise.all(samples.map(({ client }) => client.close()))
  return samples.map(({ ms }) => median(ms))
}

/**
 * From the start of a save until a call gives the new version. Stale answers are asked again.
 * @param {Subject} subject
 */
async function editMs(subject) {
  subject.edit(0)
  const client = await startAndCall(subject)
  const times = []
  for (let version = 1; version <= EDITS; version++) {
    // Stock HMR's watcher drops an edit that comes within 50 ms of the last.
    await sleep(100)
    const start = performance.now()
    subject.edit(version)
    while ((await subject.version(client)) !== version) {
      assert(performance.now() - start < 10_000, 'the edit was lost')
      await sleep(1)
    }
    times.push(performance.now() - start)
  }
  await client.close()
  return median(times)
}
