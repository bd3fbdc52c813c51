// Lists the tools of DeepSeek Harness plugins beside Whetstone's own.

import type { Context } from '@deepseek-ai/cordis'
import { Tool, type Tools } from './tools.ts'

type Disposer = (() => void) | undefined

/** The part of the `tools` service of @deepseek-ai/dsh-tools that the gateway uses. */
interface HarnessTools {
  register(definition: { name: string }): Disposer
  schemas(): { name: string; description: string; parameters: object }[]
  execute(call: {
    callId: string
    name: string
    arguments: unknown
    signal: AbortSignal
  }): Promise<{ isError: false; value: unknown } | { isError: true; error: { message: string } }>
}

let calls = 0

/** The service does not say who registered a tool, so each plugin's view of it notes that. */
export function bridgeHarness(root: Context, tools: Tools): void {
  let isRegistering = false

  /**
   * Runs `register`, and lists under `ctx` whatever tools it adds. A plugin may have replaced the
   * method with one that renames tools, or that calls the original through a view of its own.
   */
  const listNewTools = (ctx: Context, service: HarnessTools, register: () => Disposer): Disposer => {
    if (isRegistering) return register()
    const known = new Set(service.schemas().map(({ name }) => name))
    let unregister: Disposer
    isRegistering = true
    try {
      unregister = register()
    } finally {
      isRegistering = false
    }
    // A tool that belongs to one of the Harness's own agents is not visible here.
    const added = service.schemas().filter(({ name }) => !known.has(name))
    const unlisters = added.map((schema) => tools.add(ctx, wrap(service, schema)))
    return () => {
      for (const unlist of unlisters) unlist()
      return unregister?.()
    }
  }

  const view = (ctx: Context, name: string, _error: Error, next: () => HarnessTools | undefined) => {
    const service = next()
    if (name !== 'tools' || !service?.schemas || !service.execute) return service
    return new Proxy(service, {
      get(target, key, receiver) {
        const member = Reflect.get(target, key, receiver)
        if (key !== 'register') return member
        return new Proxy(member, {
          apply: (register, self, args) =>
            listNewTools(ctx, service, () => Reflect.apply(register, self ?? receiver, args)),
        })
      },
    })
  }
  root.on('internal/get', view, { global: true })
}

function wrap(service: HarnessTools, schema: ReturnType<HarnessTools['schemas']>[number]): Tool {
  const { name, description, parameters } = schema
  return new Tool({ name, description, inputSchema: parameters }, async (args, { signal }) => {
    const outcome = await service.execute({ callId: `whetstone-${++calls}`, name, arguments: args, signal })
    if (outcome.isError) throw outcome.error.message
    return outcome.value
  })
}
