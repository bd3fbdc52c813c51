// The official Include, made read-only and given one entry at a time.

import { pathToFileURL } from 'node:url'
import { type Context, Service } from '@deepseek-ai/cordis'
import { entryListSchema, Include } from '@deepseek-ai/cordis-plugin-include'
import type { Entry, EntryOptions } from '@deepseek-ai/cordis-plugin-loader'
import { load, type YAMLException } from 'js-yaml'
import { Refusal } from './failure.ts'
import type { Importer } from './importer.ts'
import { onBehalf } from './imports/redirect.ts'
import type { List } from './protocol.ts'

/** The key, on the root context, of what every tree imports through. */
export const IMPORTER = Symbol('importer')

function importerOf(ctx: Context): Importer {
  return Reflect.get(ctx.root, IMPORTER)
}

/** An entry list that is never written back, and whose imports are watched. */
class ReadOnlyInclude extends Include {
  /** The stock method would dump the tree over the user's file, without its comments. */
  override write(): void {}

  override import(name: string, getOuterStack?: () => string[]): Promise<unknown> {
    if (name.startsWith('cordis:')) return super.import(name)
    const entry = Object.values(this.store).find((entry) => entry.getOuterStack === getOuterStack)
    // Without Node's internals, the stock method looks for packages beside the host's own bundle.
    const load = () => import(onBehalf(String(this.ctx.baseUrl), name))
    return importerOf(this.ctx).import(entry as Entry, load)
  }
}

/** A list that an entry includes. A change to it restarts the host. */
export class NestedInclude extends ReadOnlyInclude {
  constructor(ctx: Context, config: Include.Config) {
    super(ctx, config)
    importerOf(ctx).dependsOn(ctx.fiber.entry as Entry, this.filename)
  }
}

/** The entries of one scope. The supervisor reads the list, and sends it when it changes. */
export class Scope extends ReadOnlyInclude {
  /** By id, each top-level entry's options as they were when it was started. */
  private readonly started = new Map<string, string>()

  constructor(ctx: Context, config: { path: string }) {
    super(ctx, { path: pathToFileURL(config.path).href })
  }

  override async *[Service.init](): AsyncGenerator<() => Promise<void>, void, unknown> {
    yield () => this.stop()
  }

  /**
   * Stops each entry that `wanted` lacks or has in another form. Updating an entry in place
   * would ignore a new `name` and race with a load, so a changed one is stopped and started.
   */
  async stopOutdated(wanted: EntryOptions[]): Promise<void> {
    const kept = new Set(wanted.map((options) => JSON.stringify(options)))
    for (const [id, options] of this.started) {
      if (kept.has(options)) continue
      this.started.delete(id)
      await stopEntry(this.store[id])
      this.root.remove(id)
    }
  }

  /** Starts each entry of `wanted` that is not there, and awaits `settled` after each. */
  async startMissing(wanted: EntryOptions[], settled: () => Promise<void>): Promise<void> {
    for (const options of wanted.filter(({ id }) => !this.started.has(id))) {
      this.started.set(options.id, JSON.stringify(options))
      const own = structuredClone(options)
      this.root.data.push(own)
      // A `disabled` expression may throw. It throws again for whoever asks for the entry's state.
      await this.root.create(own).catch(() => {})
      await settled()
    }
  }
}

/** Ends an entry's plugin, and waits for its disposers. */
export async function stopEntry(entry: Entry | undefined): Promise<void> {
  await entry?.fiber?.dispose()
  if (entry) entry.fiber = undefined
}

/** The entries of `list` in Include's own dialect of YAML, each with its id. */
export function parseList({ path, text, ids }: List): EntryOptions[] {
  const unused = [...ids]
  const complete = (entries: EntryOptions[] | null | undefined): EntryOptions[] =>
    (entries ?? []).map((typed) => {
      const entry = { ...typed, id: String(unused.shift()) }
      if (entry.group || /^(cordis:|@deepseek-ai\/cordis-plugin-)group$/.test(entry.name)) {
        return { ...entry, name: 'cordis:group', group: true, config: complete(entry.config) }
      }
      return entry.name === '@deepseek-ai/cordis-plugin-include'
        ? { ...entry, name: 'cordis:include' }
        : entry
    })
  try {
    return complete(load(text, { schema: entryListSchema }) as EntryOptions[] | null)
  } catch (error) {
    const { reason, mark } = error as YAMLException
    const line = (mark?.line ?? 0) + 1
    throw new Refusal('config_invalid', `${path}, line ${line}: ${reason ?? error}`, { line })
  }
}
