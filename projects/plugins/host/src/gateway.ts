// Answers the supervisor's requests. Each waits for the changes before it; calls then run side by side.

import { State } from './activity.ts'
import { Calls } from './calls.ts'
import { send, stringify } from './channel.ts'
import { explain, Refusal } from './failure.ts'
import { flushLog } from './log.ts'
import type { Incoming, Invoke, Key, Request } from './protocol.ts'
import { NeedsRestart } from './runtime.ts'
import { stopEntry } from './scope.ts'
import { catalogVersion, type Sources, statusOf } from './status.ts'
import { findSyntaxError } from './syntax.ts'
import type { Tool } from './tools.ts'

/** How long a retiring host waits for disposers before its successor may start. */
const DISPOSE_MS = 1000

export class Gateway {
  private queue: Promise<unknown> = Promise.resolve()
  private retiring = false
  /** Requests that wait in the queue. A cancelled one leaves this and is skipped. */
  private readonly waiting = new Set<number>()
  private readonly calls: Calls
  private readonly sources: Sources
  private readonly deliverSightings: () => void

  constructor(sources: Sources, deliverSightings: () => void) {
    this.sources = sources
    this.calls = new Calls(sources.root)
    this.deliverSightings = deliverSightings
  }

  receive(message: Incoming): void {
    const { runtime, importer } = this.sources
    switch (message.type) {
      case 'quarantine':
        for (const held of message.plugins) importer.quarantine.set(held.plugin, held)
        break
      case 'list':
        runtime.setList(message.list)
        break
      case 'cancel':
        if (this.waiting.delete(message.id)) send({ type: 'reply', id: message.id, json: 'null' })
        this.calls.cancel(message.id)
        break
      case 'check':
        // It touches no plugin, so it need not wait for a reload.
        void this.answer(message.id, () => this.check(message.plugin, message.source))
        break
      default:
        this.waiting.add(message.id)
        this.queue = this.queue.then(() => this.serve(message.id, message))
    }
  }

  /** Makes way for a new host. Calls that have begun finish here, and the others are sent there. */
  async retire(fault?: { plugin: Key; error: string }): Promise<void> {
    if (this.retiring) return
    this.retiring = true
    if (this.calls.plugins().size === 0) await this.stopPlugins()
    flushLog()
    send({ type: 'retiring', fault })
  }

  async stopPlugins(): Promise<void> {
    const stopped = Promise.allSettled([...this.sources.runtime.entries.values()].map(stopEntry))
    await Promise.race([stopped, new Promise((resolve) => setTimeout(resolve, DISPOSE_MS))])
  }

  /** Resolves when the next request may be looked at, which for a call is when it has begun. */
  private async serve(id: number, request: Exclude<Request, { type: 'check' }>): Promise<void> {
    if (this.retiring || !this.waiting.has(id)) return
    this.deliverSightings()
    let work: () => string | Promise<string>
    try {
      if (request.type === 'invoke') {
        const tool = await this.prepare(request)
        work = () => this.calls.run(id, request, tool)
      } else {
        const json = stringify(await this.report(request))
        work = () => json
      }
    } catch (error) {
      if (error instanceof NeedsRestart) return this.retire()
      work = () => Promise.reject(error)
    }
    if (!this.retiring && this.waiting.delete(id)) void this.answer(id, work)
  }

  private async answer(id: number, work: () => string | Promise<string>): Promise<void> {
    try {
      const json = await work()
      flushLog()
      send({ type: 'reply', id, json })
    } catch (error) {
      flushLog()
      const refusal =
        error instanceof Refusal
          ? error
          : new Refusal('tool_failed', explain(error, this.sources.root).message)
      send({ type: 'failure', id, error: refusal.failure })
    }
  }

  private check(plugin: Key, source: string): string {
    const mistake = findSyntaxError(source)
    if (mistake) {
      const { message, line, column } = mistake
      const words = `${message} at line ${line}, column ${column}. Nothing was written.`
      throw new Refusal('syntax_error', words, { line, column })
    }
    const entry = this.sources.runtime.entries.get(plugin)
    const attempt = entry && this.sources.importer.attempts.get(entry)
    // A plugin in the middle of a reload has no fiber, or one that is on its way in or out.
    const state = entry?.fiber?.state
    const running = attempt && !attempt.failure && state !== State.failed && state !== State.pending
    return stringify(Boolean(running))
  }

  private async report(request: Extract<Request, { type: 'status' | 'sync' }>): Promise<unknown> {
    const { runtime, graph } = this.sources
    await runtime.sync(request.type === 'status' && request.reload ? request.plugin : undefined)
    if (request.type === 'sync') return null
    const { plugin } = request
    runtime.requireValid(plugin?.split(':')[0])
    if (!plugin) {
      const plugins = await Promise.all([...runtime.entries.keys()].map((key) => statusOf(this.sources, key)))
      return { plugins, catalog: await catalogVersion(this.sources) }
    }
    this.deliverSightings()
    const files = graph.stamps(runtime.nodesOf([plugin])).map(({ path }) => path)
    return { ...(await statusOf(this.sources, plugin)), files }
  }

  private async prepare(request: Invoke): Promise<Tool> {
    const { runtime, tools } = this.sources
    const { plugin, catalog } = request
    const colon = plugin.indexOf(':')
    const name = plugin.slice(colon + 1)
    const isReady = catalog === undefined && tools.of(plugin).has(request.tool) && runtime.isFresh(plugin)
    if (!isReady) await runtime.sync()
    runtime.requireValid(plugin.slice(0, colon))
    if (catalog !== undefined && catalog !== (await catalogVersion(this.sources))) {
      throw new Refusal(
        'stale_catalog',
        `the tools have changed since ${catalog}. Call cordis_list_tools again.`,
      )
    }
    if (runtime.entries.get(plugin)?.fiber?.state !== State.active) {
      const { state, error, line } = await statusOf(this.sources, plugin)
      if (state === 'disabled')
        throw new Refusal('not_found', `${name} is disabled. Start it with cordis_run.`)
      throw new Refusal('activation_failed', `${name} cannot run: ${error}`, { line })
    }
    const tool = tools.of(plugin).get(request.tool)
    if (!tool) {
      const known = [...tools.of(plugin).keys()].join(', ') || 'none'
      throw new Refusal('not_found', `${name} has no tool ${JSON.stringify(request.tool)}. It has: ${known}.`)
    }
    tool.check(request.arguments)
    return tool
  }
}
