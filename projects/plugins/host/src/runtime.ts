// Keeps what runs in step with what is on disk. This is where the promise of no stale code is kept.

import type { Context } from '@deepseek-ai/cordis'
import type { Entry, EntryOptions } from '@deepseek-ai/cordis-plugin-loader'
import { type Activity, State } from './activity.ts'
import { loadDeferred } from './deferred.ts'
import { Refusal } from './failure.ts'
import { type Importer, nodeOf } from './importer.ts'
import type { Graph } from './imports/graph.ts'

import { keyOf } from './owner.ts'
import type { Key, List } from './protocol.ts'
import { parseList, type Scope, stopEntry } from './scope.ts'

/** Node never frees a module, so after reloads have added this much a restart takes their place. */
const RELOAD_GROWTH_BYTES = 48 * 2 ** 20

/** Thrown where a change cannot be applied in this process. */
export class NeedsRestart extends Error {}

/** The method that third_party/cordis adds to HMR. */
interface Reloader {
  reload(urls: string[]): Promise<void>
}

export class Runtime {
  /** The entries of every scope, groups' members included. */
  entries = new Map<Key, Entry>()
  private readonly unapplied = new Map<string, List>()
  private readonly invalid = new Map<string, Refusal>()
  /** Plugins whose code may run in another's call: they provide a service or listen to events. */
  private readonly shared = new Set<Key>()
  private rssBeforeReloads?: number
  private readonly ctx: Context
  private readonly graph: Graph
  private readonly importer: Importer
  private readonly activity: Activity

  constructor(ctx: Context, graph: Graph, importer: Importer, activity: Activity) {
    this.ctx = ctx
    this.graph = graph
    this.importer = importer
    this.activity = activity
    const share = (entry: Entry | undefined): void => {
      const plugin = keyOf(entry)
      if (plugin && !entry?.options.group) this.shared.add(plugin)
    }
    const shareProviders = (): void => {
      const services = ctx.reflect.store
      for (const name of Object.getOwnPropertySymbols(services)) share(services[name]?.fiber.entry)
    }
    ctx.on('internal/service', shareProviders, { global: true })
    ctx.on(
      'internal/listener',
      function () {
        share(this.fiber.entry)
      },
      { global: true },
    )
  }

  setList(list: List): void {
    this.unapplied.set(list.scope, list)
  }

  /** Whether `plugin` runs, and every file that a call to it could run is as it was when read. */
  isFresh(plugin: Key): boolean {
    if (this.unapplied.size > 0 || this.entries.get(plugin)?.fiber?.state !== State.active) return false
    return !this.graph.anyChanged(this.nodesOf([plugin, ...this.shared]))
  }

  /** The graph's names for the modules of `plugins`, and of the entries of their nested lists. */
  nodesOf(plugins: Key[]): string[] {
    const nodes: string[] = []
    for (const plugin of plugins) {
      const entry = this.entries.get(plugin)
      if (entry) nodes.push(nodeOf(entry), ...Array.from(entry.subtree?.entries() ?? [], nodeOf))
    }
    return nodes
  }

  /** Throws if the last list of `scope`, or of any scope, was not in Include's dialect. */
  requireValid(scope?: string): void {
    for (const [name, refusal] of this.invalid) {
      if (!scope || name === scope) throw refusal
    }
  }

  /** Applies every change to the lists and to the imported files, and reloads `forced`. */
  async sync(forced?: Key): Promise<void> {
    if (forced) this.importer.quarantine.delete(forced)
    const stale = this.graph.stale(this.graph.imported(this.nodesOf(forced ? [forced] : [])))
    const files = [...stale].filter((url) => this.graph.isFile(url))
    if (files.length > 0 && !this.canReload(files)) throw new NeedsRestart()

    const lists = await this.takeLists()
    for (const [scope, wanted] of lists) await scope.stopOutdated(wanted)
    if (stale.size > 0) await this.reload(stale, files)
    for (const [scope, wanted] of lists) await scope.startMissing(wanted, () => this.settled())
    await this.settled()
    if (lists.length > 0) this.index()
  }

  /** The Loader knows of groups, and `activity` of the plugins that plugins start themselves. */
  private async settled(): Promise<void> {
    await this.ctx.loader.await()
    await this.activity.settled()
  }

  private canReload(files: string[]): boolean {
    const rss = process.memoryUsage.rss()
    this.rssBeforeReloads ??= rss
    if (!this.ctx.loader.internal || rss > this.rssBeforeReloads + RELOAD_GROWTH_BYTES) return false
    return files.every((url) => this.graph.isHot(url))
  }

  private async reload(stale: Set<string>, files: string[]): Promise<void> {
    const hmr = await this.hmr()
    const affected = [...this.ctx.loader.entries()].filter((entry) => stale.has(nodeOf(entry)))
    const before = affected.map((entry) => this.importer.attempts.get(entry))
    this.graph.forget(stale)
    await hmr?.reload(files)
    // HMR skips a plugin that is not running, and one whose file has gone.
    for (const [index, entry] of affected.entries()) {
      const attempt = before[index]
      if (!attempt || this.importer.attempts.get(entry) !== attempt) continue
      await stopEntry(entry)
      entry.options.disabled = attempt.disabled
      await entry.refresh()
    }
  }

  /** HMR is mounted at the first change, so that the first call does not pay for loading it. */
  private async hmr(): Promise<Reloader | undefined> {
    if (this.ctx.loader.internal && !this.ctx.get('hmr')) {
      const { default: Hmr } = loadDeferred('hmr')
      await this.ctx.plugin(Hmr, { root: [], ignored: [], debounce: 0 })
    }
    return this.ctx.get('hmr') as Reloader | undefined
  }

  private async takeLists(): Promise<[Scope, EntryOptions[]][]> {
    const lists: [Scope, EntryOptions[]][] = []
    for (const [id, list] of this.unapplied) {
      this.unapplied.delete(id)
      this.invalid.delete(id)
      const { loader } = this.ctx
      if (!loader.store[id]) {
        await loader.root.create({ id, name: 'cordis:scope', config: { path: list.path } } as EntryOptions)
        await loader.await()
      }
      try {
        lists.push([loader.store[id]?.subtree as Scope, parseList(list)])
      } catch (error) {
        if (!(error instanceof Refusal)) throw error
        this.invalid.set(id, error)
      }
    }
    return lists
  }

  private index(): void {
    const scopes = Object.values(this.ctx.loader.store)
    const entries = scopes.flatMap((scope) => Object.values(scope.subtree?.store ?? {}))
    this.entries = new Map(entries.map((entry) => [keyOf(entry) as Key, entry]))
  }
}
