// The calls whose handlers are running.

import { send, stringify } from './channel.ts'
import { explain, Refusal } from './failure.ts'
import { log } from './log.ts'
import { owner } from './owner.ts'
import type { Invoke, Key } from './protocol.ts'
import type { Tool } from './tools.ts'

const MAX_RESULT_LENGTH = 64 * 2 ** 20

export class Calls {
  private readonly running = new Map<number, { plugin: Key; abort(reason: Refusal): void }>()
  private readonly root: string

  constructor(root: string) {
    this.root = root
  }

  /** The plugins that have a call in flight. */
  plugins(): Set<Key> {
    return new Set([...this.running.values()].map(({ plugin }) => plugin))
  }

  cancel(id: number): void {
    this.running.get(id)?.abort(new Refusal('cancelled', 'the call was cancelled'))
  }

  /** Runs the handler, and gives its result as JSON. */
  async run(id: number, request: Invoke, tool: Tool): Promise<string> {
    const { plugin, timeoutMs } = request
    const controller = new AbortController()
    const call = { live: true, cleanups: new Set<() => void>() }
    let timer: NodeJS.Timeout | undefined
    try {
      const result = await new Promise((resolve, reject) => {
        const abort = (reason: Refusal): void => {
          reject(reason)
          owner.run({ plugin, call }, () => controller.abort(reason))
        }
        const late = `${request.tool} did not finish within ${timeoutMs} ms. Raise timeout_ms if it needs longer.`
        timer = setTimeout(() => abort(new Refusal('timeout', late)), timeoutMs)
        this.running.set(id, { plugin, abort })
        send({ type: 'begun', id })
        const handle = async () => tool.handler(request.arguments, { signal: controller.signal })
        owner.run({ plugin, call }, handle).then(resolve, reject)
      })
      const json = stringify(result)
      if (json.length <= MAX_RESULT_LENGTH) return json
      throw new Refusal(
        'too_large',
        `${request.tool} returned more than 64 MB. Have it write a file instead.`,
      )
    } catch (error) {
      if (error instanceof Refusal) throw error
      if (error instanceof Error) log(plugin, `${error.stack}\n`)
      const { message, line } = explain(error, this.root)
      throw new Refusal('tool_failed', message, { line })
    } finally {
      clearTimeout(timer)
      this.running.delete(id)
      call.live = false
      for (const cleanup of call.cleanups) cleanup()
    }
  }
}
