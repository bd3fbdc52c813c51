// What Whetstone adds to a plugin's context. whetstone.d.ts describes it for authors.

import type { Context } from '@deepseek-ai/cordis'
import type { ExecOptions } from '../whetstone.d.ts'
import { exec } from './context/exec.ts'
import { readText, resolveWorkspace } from './context/files.ts'
import { withDefaults } from './defaults.ts'
import { type Definition, type Handler, Tool, type Tools } from './tools.ts'

export function extendContext(root: Context, workspace: string, tools: Tools): void {
  const additions: Record<string, (ctx: Context) => unknown> = {
    workspaceRoot: () => workspace,
    tool: (ctx) => (definition: Definition, handler: Handler) => {
      const { definition: checked } = new Tool(definition, handler)
      const filled: Handler = (args, call) => handler(withDefaults(args, checked.inputSchema), call)
      return tools.add(ctx, new Tool(checked, filled))
    },
    resolveWorkspace: () => (path?: string) => resolveWorkspace(workspace, path),
    readText: () => (path: string, options?: { maxBytes?: number }) => readText(workspace, path, options),
    exec: (ctx) => (file: string, args?: string[], options?: ExecOptions) =>
      exec(ctx, workspace, file, args, options),
  }
  for (const [name, make] of Object.entries(additions)) {
    root.accessor(name, {
      get(this: Context) {
        return make(this)
      },
    })
  }
}

/** Cordis takes any `Config` for a schema, and fails obscurely on one that is not. */
export function explainPlainConfig(root: Context): void {
  root.on(
    'internal/config',
    function (_config, next) {
      const schema = this.runtime?.Config
      if (!schema || schema['~standard']) return next()
      throw new TypeError(
        '`Config` must be a schema, as schemastery or zod makes. For plain defaults, drop `Config` and write `apply(ctx, { depth = 2 } = {})`',
      )
    },
    { global: true },
  )
}
