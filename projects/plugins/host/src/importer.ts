// Importing an entry's module, and remembering how that went.

import { readFileSync } from 'node:fs'
import { relative } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { Entry } from '@deepseek-ai/cordis-plugin-loader'
import type { Activity } from './activity.ts'
import { send } from './channel.ts'
import { type Explanation, explain } from './failure.ts'
import type { Graph } from './imports/graph.ts'
import { entryNode, type Sighting } from './imports/sighting.ts'
import { type Stamp, stamp } from './imports/stamp.ts'
import { keyOf } from './owner.ts'
import type { Key, Quarantined } from './protocol.ts'
import { findSyntaxError } from './syntax.ts'

/** One try at importing an entry's module. */
export interface Attempt {
  failure?: Explanation
  /** The entry's `disabled` as typed. The Loader overwrites it when a plugin disposes of itself. */
  disabled: Entry['options']['disabled']
}

/** Where the graph has what `entry` imports. */
export function nodeOf(entry: Entry): string {
  return entryNode(String(entry.parent.tree.ctx.baseUrl), entry.options.name)
}

export class Importer {
  readonly attempts = new WeakMap<Entry, Attempt>()
  readonly quarantine = new Map<Key, Quarantined>()
  private current?: Key
  private last: Promise<unknown> = Promise.resolve()
  private readonly graph: Graph
  private readonly activity: Activity
  private readonly root: string

  constructor(graph: Graph, activity: Activity, root: string) {
    this.graph = graph
    this.activity = activity
    this.root = root
  }

  /** Runs `load` for `entry`. Imports go one at a time, so that a hang or a crash has one suspect. */
  import(entry: Entry, load: () => Promise<unknown>): Promise<unknown> {
    const next = () => this.attempt(entry, load)
    this.last = this.last.then(next, next)
    return this.last
  }

  /** Records that `entry` has read a file which is not a module. */
  dependsOn(entry: Entry, path: string): void {
    this.graph.add({ importer: nodeOf(entry), dependencies: [{ url: pathToFileURL(path).href, hot: false }] })
  }

  /** Tells the supervisor of files as they are found, while the host is still alive to. */
  report({ dependencies }: Sighting): void {
    const own = dependencies.map(({ url }) => url).filter((url) => !url.includes('/node_modules/'))
    if (!this.current || own.length === 0) return
    send({ type: 'importing', plugin: this.current, files: identities(this.graph.stamps(own)) })
  }

  private async attempt(entry: Entry, load: () => Promise<unknown>): Promise<unknown> {
    const plugin = keyOf(entry) as Key
    const attempt: Attempt = { disabled: entry.options.disabled }
    this.attempts.set(entry, attempt)
    const fingerprint = JSON.stringify(entry.options)
    const held = this.quarantine.get(plugin)
    if (held?.entry === fingerprint && this.isUnchanged(entry, held)) {
      attempt.failure = { message: held.error }
      throw new Error(held.error)
    }
    this.quarantine.delete(plugin)
    send({ type: 'importing', plugin, entry: fingerprint, files: {} })
    this.current = plugin
    try {
      const exports = await this.activity.during(plugin, load)
      if (!entry.ctx.registry.resolve(entry.loader.unwrapExports(exports))) {
        throw new TypeError('the module is not a plugin: export a function `apply(ctx, config)`')
      }
      return exports
    } catch (error) {
      attempt.failure = this.diagnose(entry, error)
      throw error
    } finally {
      this.current = undefined
    }
  }

  /** Whether a quarantined plugin's files are as they were. They are watched from here on. */
  private isUnchanged(entry: Entry, { files }: Quarantined): boolean {
    const dependencies = Object.keys(files).map((path) => ({ url: pathToFileURL(path).href, hot: true }))
    this.graph.add({ importer: nodeOf(entry), dependencies })
    return Object.entries(files).every(([path, identity]) => stamp(path).identity === identity)
  }

  private diagnose(entry: Entry, error: unknown): Explanation {
    const explanation = explain(error, this.root)
    if (!(error instanceof SyntaxError) || explanation.line) return explanation
    for (const { path } of this.graph.stamps([nodeOf(entry)])) {
      const source = /\.m?js$/.test(path) && !path.includes('/node_modules/') ? tryRead(path) : ''
      const mistake = findSyntaxError(source)
      if (!mistake) continue
      const place = `${relative(this.root, path)}:${mistake.line}:${mistake.column}`
      return { message: `${explanation.message} (${place})`, line: mistake.line }
    }
    return explanation
  }
}

function identities(stamps: Stamp[]): Record<string, string> {
  return Object.fromEntries(stamps.map(({ path, identity }) => [path, identity]))
}

function tryRead(path: string): string {
  try {
    return readFileSync(path, 'utf8')
  } catch {
    return ''
  }
}
