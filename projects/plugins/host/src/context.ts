// What Whetstone adds to a plugin's context. whetstone.d.ts describes it for authors.

import type { Context } from '@deepseek-ai/cordis'
import type { ExecOptions } from '../whetstone.d.ts'
import { exec } from './context/exec.ts'
import { readText, resolveWorkspace } from './context/files.ts'
import { type Definition, type Handler, Tool, type Tools } from './tools.ts'

export function extendContext(root: Context, workspace: string, tools: Tools): void {
  const additions: Record<string, (ctx: Context) => unknown> = {
    workspaceRoot: () => workspace,
    tool: (ctx) => (definition: Definition, handler: Handler) =>
      tools.add(ctx, new Tool(definition, handler)),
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
