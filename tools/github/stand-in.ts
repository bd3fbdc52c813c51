// A stand-in for GitHub Enterprise, in front of the Gitea at GITEA_URL. It prints its URL, and runs
// until standard input ends.
//
// Each request and reply of GitHub's API is checked against GitHub's description. Every other path goes
// to Gitea unchanged, so it serves as a proxy too. A test reads and sets `state` at `/control`.

import { createHash } from 'node:crypto'
import { createServer, type IncomingMessage, request } from 'node:http'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { gitea, Refusal } from './backend.ts'
import { completeReply, faultsOfRequest, findOperation, type Json, type Operation } from './description.ts'
import { answer } from './graphql.ts'
import { backlog, logs, operations } from './rest.ts'

type Reply = { status: number; headers?: Json; body?: Json }

/** Small, so that most lists have several pages. */
const PAGE = 2

const state = {
  /** `METHOD PATH STATUS` for each request but git's. */
  requests: [] as string[],
  /** Whatever broke GitHub's description or its rules for clients. */
  faults: [] as string[],
  /** Whether some requests get a rate limit or an error, which may come after the work was done. */
  flaky: false,
  /** Whether every request fails. */
  down: false,
  /** Whether the next change gets no reply. `stalled` says that this has happened. */
  stall: false,
  stalled: false,
  /** How many old issues there are. */
  backlog: 0,
}
const counts = { requests: 0, writes: 0 }
let limitedUntil = 0

async function serve(incoming: IncomingMessage, url: URL, bytes: Buffer): Promise<Reply> {
  if (state.down) return { status: 502 }
  if (url.pathname.startsWith('/logs/')) {
    if (incoming.headers.authorization) state.faults.push('the token was sent along with a redirect')
    return { status: 200, body: logs.get(url.pathname.slice('/logs/'.length)) }
  }
  if (!/^\/api\/(v3\/|graphql)/.test(url.pathname)) return forward(incoming, bytes)

  if (Date.now() < limitedUntil) state.faults.push(`${url.pathname} did not wait for Retry-After`)
  const turn = state.flaky ? ++counts.requests : 1
  if (turn % 41 === 0) {
    limitedUntil = Date.now() + 1000
    const body = { message: 'You have exceeded a secondary rate limit.' }
    return { status: turn % 2 ? 403 : 429, headers: { 'retry-after': '1' }, body }
  }
  if (turn % 17 === 0) return { status: 503, body: { message: 'Service unavailable' } }
  const reply = await serveApi(incoming, url, bytes.length ? JSON.parse(bytes.toString()) : undefined)
  const isLost = state.flaky && reply.status === 201 && ++counts.writes % 2 === 1
  return isLost ? { status: 502, body: { message: 'Server Error' } } : reply
}

async function serveApi({ method = '', headers }: IncomingMessage, url: URL, body: Json): Promise<Reply> {
  const blame = (faults: string[]) =>
    state.faults.push(...faults.map((it) => `${method} ${url.pathname}: ${it}`))
  const token = headers.authorization?.replace('Bearer ', '') ?? ''
  blame(['user-agent', 'x-github-api-version'].filter((it) => !headers[it]).map((it) => `no ${it}`))
  if (url.pathname === '/api/graphql') {
    const result = await answer(body, token)
    blame((result.errors ?? []).map(String))
    return { status: 200, body: result }
  }
  const operation = findOperation(method, decodeURIComponent(url.pathname.slice('/api/v3'.length)))
  if (!operation) throw new Error('GitHub has no such route')
  blame(faultsOfRequest(operation, url.searchParams, body))
  const reply = await perform(operation, url, body, token)
  const [whole, faults] = completeReply(operation, reply.status, reply.body)
  blame(faults)
  if (method !== 'GET' || reply.status !== 200) return { ...reply, body: whole }
  const etag = `W/"${createHash('sha256').update(JSON.stringify(whole)).digest('hex')}"`
  if (headers['if-none-match'] === etag) return { status: 304, headers: { etag } }
  return { status: 200, headers: { ...reply.headers, etag }, body: whole }
}

async function perform(
  { name, parts, described }: Operation,
  url: URL,
  body: Json,
  token: string,
): Promise<Reply> {
  if (name === 'actions/download-job-logs-for-workflow-run') {
    return { status: 302, headers: { location: `${url.origin}/logs/${parts.job_id}` } }
  }
  const operation = operations[name]
  if (!operation) throw new Error(`the stand-in lacks ${name}`)
  try {
    const repo = `/repos/${parts.owner}/${parts.repo}`
    const result = await operation({ repo, parts, query: url.searchParams, body, token })
    return Array.isArray(result)
      ? page(result, url)
      : { status: described.responses[201] ? 201 : 200, body: result }
  } catch (error) {
    if (error instanceof Refusal) return { status: error.status, body: { message: error.message } }
    throw error
  }
}

function page(items: Json[], url: URL): Reply {
  const number = Number(url.searchParams.get('page') ?? 1)
  url.searchParams.set('page', String(number + 1))
  const headers = items.length > number * PAGE ? { link: `<${url}>; rel="next"` } : {}
  return { status: 200, headers, body: items.slice((number - 1) * PAGE, number * PAGE) }
}

function forward({ method, url, headers }: IncomingMessage, bytes: Buffer): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const read = async (reply: IncomingMessage) => ({
      status: reply.statusCode ?? 502,
      headers: reply.headers,
      body: await buffer(reply),
    })
    request(`${gitea}${url}`, { method, headers }, (reply) => resolve(read(reply)))
      .on('error', reject)
      .end(bytes)
  })
}

function control(bytes: Buffer): Reply {
  if (bytes.length) Object.assign(state, JSON.parse(bytes.toString()))
  const old = {
    html_url: gitea,
    state: 'open',
    title: 'Old',
    user: null,
    labels: [],
    updated_at: '2020-01-01T00:00:00Z',
  }
  while (backlog.length < state.backlog) backlog.push({ ...old, number: 1000 + backlog.length })
  return { status: 200, body: state }
}

const server = createServer(async (incoming, outgoing) => {
  const url = new URL(incoming.url ?? '', `http://${incoming.headers.host}`)
  const bytes = await buffer(incoming).catch(() => undefined)
  if (!bytes) return
  const fail = (error: Error): Reply => {
    state.faults.push(`${incoming.method} ${url.pathname}: ${error.stack}`)
    return { status: 500 }
  }
  const isControl = url.pathname === '/control'
  const {
    status,
    headers,
    body = '',
  } = isControl ? control(bytes) : await serve(incoming, url, bytes).catch(fail)
  if (!isControl && !url.pathname.includes('.git/'))
    state.requests.push(`${incoming.method} ${url.pathname} ${status}`)
  const isChange =
    incoming.method !== 'GET' && status < 300 && !isControl && !url.pathname.endsWith('upload-pack')
  if (state.stall && isChange && !bytes.includes('issue-0')) {
    Object.assign(state, { stall: false, stalled: true })
    return
  }
  outgoing
    .writeHead(status, headers)
    .end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body))
})
// A client that reuses a connection just as it is closed would see an outage that no test asked for.
server.keepAliveTimeout = 0
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
process.stdin.on('end', () => process.exit()).resume()
