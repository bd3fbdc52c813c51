// Lists the tools of DeepSeek Harness plugins beside Whetstone's own.

import type { Context } from '@deepseek-ai/cordis'
import { Tool, type Tools } from './tools.ts'

/** The part of the `tools` service of @deepseek-ai/dsh-tools that the gateway uses. */
interface HarnessTools {
  register(definition: { name: string }): () => void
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
  const view = (ctx: Context, name: string, _error: Error, next: () => HarnessTools | undefined) => {
    const service = next()
    if (name !== 'tools' || !service?.schemas || !service.execute) return service
    const register: HarnessTools['register'] = (definition) => {
      const unregister = service.register(definition)
      const schema = service.schemas().find(({ name }) => name === definition.name)
      // A tool that belongs to one of the Harness's own agents is not visible here.
      const unlist = schema && tools.add(ctx, wrap(service, schema))
      return () => {
        unlist?.()
        return unregister()
      }
    }
    return new Proxy(service, {
      get: (target, key, receiver) => (key === 'register' ? register : Reflect.get(target, key, receiver)),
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
