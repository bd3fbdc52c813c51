// Claims a second over HTTP on PostgreSQL, beside pgbench running the statements of a claim.

import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { connect } from 'node:net'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'

/** @typedef {import('../bench.mjs').Bench} Bench */
/** @typedef {import('../client.mjs').Json} Json */

const CLIENTS = [1, 10, 50]
const CLAIMS = 2000
const BASE = '1'.repeat(40)

/** @param {string} path */
const own = (path) => fileURLToPath(new URL(path, import.meta.url))

/** @param {Bench} bench */
export async function run(bench) {
  // BEGIN and COMMIT go uncounted when they are prepared, so they are left out on both sides.
  const counting = [
    '-c',
    'shared_preload_libraries=pg_stat_statements',
    '-c',
    'pg_stat_statements.track_utility=off',
  ]
  const postgres = spawn(own('../../postgres'), counting, { stdio: ['pipe', 'pipe', 'inherit'] })
  try {
    const [line] = await once(createInterface({ input: postgres.stdout }), 'line')
    await compare(bench, `${line.split(' ')[0]}?sslmode=disable`)
  } finally {
    postgres.stdin.end()
    await once(postgres, 'exit')
  }
}

/**
 * @param {Bench} bench
 * @param {string} url
 */
async function compare(bench, url) {
  // With a lease this long, no claim renews the earlier ones, as pgbench's does not.
  const root = bench.repository({ '.whetstone/config.toml': '[tasks]\nlease_s = 1000000\n' })
  const env = { ...bench.env, WHETSTONE_DATABASE_URL: url, PGOPTIONS: '-c search_path=whetstone' }
  bench.env = env
  /** @param {string} statement */
  const sql = (statement) =>
    bench.exec(root, bench.installed('postgres/bin/psql'), ['-XAt', url, '-c', statement])
  const tokens = Array.from({ length: Math.max(...CLIENTS) }, (_, index) =>
    bench.exec(root, bench.whetstone, ['token', 'create', `agent-${index}`, '--role', 'agent']).trim(),
  )
  sql('CREATE EXTENSION pg_stat_statements')

  /**
   * Runs `claim`, and gives its rate and how many statements it took for each claim.
   * @param {() => Promise<number>} claim
   */
  const measure = async (claim) => {
    sql('VACUUM ANALYZE')
    sql('SELECT pg_stat_statements_reset()')
    const rate = await claim()
    return { rate, statements: Math.round(Number(sql('SELECT sum(calls) FROM pg_stat_statements')) / CLAIMS) }
  }

  const server = spawn(bench.whetstone, ['serve', '--http', '127.0.0.1:0'], { cwd: root, env })
  try {
    const [said] = await once(createInterface({ input: server.stderr }), 'line')
    const port = Number(said.split(':').at(-1))
    const planner = await caller(port, String(tokens[0]))
    const tasks = Array(100).fill({ title: 'A task', prompt: 'Do it.', criteria: [{ text: 'It is done' }] })
    for (let added = 0; added <= 2 * CLAIMS * CLIENTS.length; added += tasks.length) {
      await planner('task_put', { tasks })
    }
    for (const clients of CLIENTS) {
      const ours = await measure(() => overHttp(port, tokens.slice(0, clients)))
      const theirs = await measure(async () => {
        const options = [
          '-n',
          '-M',
          'prepared',
          '-c',
          `${clients}`,
          '-t',
          `${CLAIMS / clients}`,
          '-f',
          own('../peers/claim.sql'),
        ]
        return Number(
          bench
            .exec(root, bench.installed('postgres/bin/pgbench'), [...options, url])
            .match(/tps = ([\d.]+)/)?.[1],
        )
      })
      assert.equal(
        theirs.statements,
        ours.statements,
        'peers/claim.sql no longer has the statements of a claim',
      )
      const [rate, peer] = [ours.rate, theirs.rate].map(Math.round)
      const ratio = ours.rate / theirs.rate
      const share = `${ratio.toFixed(2)} of its rate`
      console.log(`  claims by ${clients} at once: ${rate} a second; pgbench: ${peer} a second; ${share}`)
    }
  } finally {
    server.kill()
    await once(server, 'exit')
  }
}

/**
 * Claims a second, with a client for each of `tokens`.
 * @param {number} port
 * @param {string[]} tokens
 */
async function overHttp(port, tokens) {
  const callers = await Promise.all(tokens.map((token) => caller(port, token)))
  const [claimed, start] = [new Set(), performance.now()]
  const claims = callers.map(async (call) => {
    for (let left = CLAIMS / callers.length; left > 0; left--) {
      claimed.add((await call('task_claim', { base: BASE })).task.id)
    }
  })
  await Promise.all(claims)
  assert.equal(claimed.size, CLAIMS)
  return (1000 * CLAIMS) / (performance.now() - start)
}

/**
 * Calls tools on one connection. It shares the machine with what it measures, so it does without
 * an HTTP library.
 * @param {number} port
 * @param {string} token
 * @returns {Promise<(name: string, args: object) => Promise<Json>>}
 */
async function caller(port, token) {
  const socket = connect({ host: '127.0.0.1', port, noDelay: true }).setEncoding('latin1')
  await once(socket, 'connect')
  const headers = `POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r
Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n`
  return async (name, args) => {
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name, arguments: args },
    })
    socket.write(`${headers}Content-Length: ${body.length}\r\n\r\n${body}`)
    for (let received = ''; ; ) {
      received += (await once(socket, 'data'))[0]
      const reply = received.slice(received.indexOf('\r\n\r\n') + 4)
      if (reply.length < Number(received.match(/content-length: (\d+)/)?.[1])) continue
      const { structuredContent } = JSON.parse(reply).result
      assert(structuredContent.ok, reply)
      return structuredContent
    }
  }
}
