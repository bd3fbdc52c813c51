// What is being imported, started or stopped right now, and who is to blame if that never ends.

import { createHook } from 'node:async_hooks'
import type { Context, Fiber } from '@deepseek-ai/cordis'
import { send } from './channel.ts'
import { keyOf, owner } from './owner.ts'
import type { Key } from './protocol.ts'

/** Cordis declares its states as a `const enum`, which leaves nothing to import. */
export const State = { pending: 0, loading: 1, active: 2, failed: 3, unloading: 5 } as const

/** A disposer gets less time than a start: restarting the host ends the old version just as well. */
const UNLOAD_TIMEOUT_MS = 2000

export class Activity {
  /** Oldest first. Null is an unload, for which the plugin's new version must not be blamed. */
  private readonly tasks = new Map<object, { plugin: Key | null; timer: NodeJS.Timeout }>()
  private announced: Key | null = null
  private waiting: (() => void)[] = []
  private readonly loadTimeoutMs: number
  private readonly stuck: (plugin: Key | null) => void

  constructor(ctx: Context, loadTimeoutMs: number, stuck: (plugin: Key | null) => void) {
    this.loadTimeoutMs = loadTimeoutMs
    this.stuck = stuck
    ctx.on('internal/status', (fiber) => this.follow(fiber), { global: true })
    const activity = this
    // Cordis calls this just before `apply`, in the same synchronous run.
    ctx.on(
      'internal/config',
      function (_config, next) {
        const plugin = keyOf(this.entry)
        if (plugin && this.state === State.loading) {
          owner.enterWith({ plugin })
          if (activity.tasks.has(this)) activity.announce(plugin)
        }
        return next()
      },
      { global: true },
    )
  }

  /** Runs `work` as part of loading `plugin`. */
  async during<T>(plugin: Key, work: () => Promise<T>): Promise<T> {
    this.begin(work, plugin)
    try {
      return await owner.run({ plugin }, work)
    } finally {
      this.end(work)
    }
  }

  /** Waits until nothing is loading or unloading. */
  async settled(): Promise<void> {
    while (this.tasks.size > 0) await new Promise<void>((resolve) => this.waiting.push(resolve))
  }

  /**
   * From now on, also names the plugin whose timer or other callback is running. That is too slow
   * for everyday use, and is how a host finds out what hung the one before it.
   */
  traceCallbacks(): void {
    const owners = new Map<number, Key>()
    createHook({
      init(id) {
        const found = owner.getStore()
        if (found && !found.call) owners.set(id, found.plugin)
      },
      before: (id) => owners.has(id) && this.announce(owners.get(id) ?? null),
      after: (id) => owners.has(id) && this.announceLatest(),
      destroy: (id) => owners.delete(id),
    }).enable()
  }

  private follow(fiber: Fiber): void {
    const plugin = keyOf(fiber.entry)
    // A group only waits for its members, which are tracked one by one.
    if (!plugin || fiber.entry?.options.group) return
    if (fiber.state === State.loading) this.begin(fiber, plugin)
    else if (fiber.state === State.unloading) this.begin(fiber, null)
    else this.end(fiber)
  }

  private begin(task: object, plugin: Key | null): void {
    clearTimeout(this.tasks.get(task)?.timer)
    this.tasks.delete(task)
    const timer = setTimeout(this.stuck, plugin ? this.loadTimeoutMs : UNLOAD_TIMEOUT_MS, plugin)
    this.tasks.set(task, { plugin, timer })
    this.announce(plugin)
  }

  private end(task: object): void {
    clearTimeout(this.tasks.get(task)?.timer)
    if (!this.tasks.delete(task)) return
    this.announceLatest()
    for (const resolve of this.waiting.splice(0)) resolve()
  }

  private announceLatest(): void {
    this.announce([...this.tasks.values()].at(-1)?.plugin ?? null)
  }

  private announce(plugin: Key | null): void {
    if (plugin !== this.announced) send({ type: 'loading', plugin })
    this.announced = plugin
  }
}
