// Keeps what plugins print. The supervisor holds the lines, so that they outlive a crash.

import { type Context, Logger } from '@deepseek-ai/cordis'
import { send } from './channel.ts'
import { keyOf, owner } from './owner.ts'
import type { Key } from './protocol.ts'

/** A flood costs no more than this much for each plugin and turn of the event loop. */
const MAX_UNSENT = 16_384

const unsent = new Map<Key, string>()

export function log(plugin: Key, text: string): void {
  if (unsent.size === 0) setImmediate(flushLog)
  const all = (unsent.get(plugin) ?? '') + text
  unsent.set(plugin, all.length > 2 * MAX_UNSENT ? all.slice(-MAX_UNSENT) : all)
}

export function flushLog(): void {
  for (const [plugin, text] of unsent) {
    send({ type: 'log', plugin, lines: text.replace(/\n$/, '').split('\n') })
  }
  unsent.clear()
}

/** Sends standard output and error, and `ctx.logger`, to the log of whoever writes. */
export function captureOutput(ctx: Context): void {
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      const plugin = owner.getStore()?.plugin
      if (!plugin) return write(chunk, ...rest)
      log(plugin, typeof chunk === 'string' ? chunk : Buffer.from(chunk).toString())
      const done = rest.at(-1)
      if (typeof done === 'function') queueMicrotask(() => done())
      return true
    }
  }
  ctx.logger.exporter({
    levels: { default: 2 },
    export(message) {
      const plugin = keyOf(message.fiber?.deref()?.entry)
      if (plugin) log(plugin, `[${message.type}] ${Logger.format(this, message)}\n`)
    },
  })
}
