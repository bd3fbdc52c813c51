// Types for the authors of Whetstone plugins. In a plugin under plugins/, write:
//
//   /** @param {import('../whetstone.d.ts').Context} ctx */
//   export function apply(ctx) {}
//
// With @deepseek-ai/cordis installed, `Context & import('@deepseek-ai/cordis').Context` has all of Cordis too.

/** What Whetstone adds to Cordis's context, and the parts of that which most plugins need. */
export interface Context {
  /** The absolute path of the workspace, or of the `worktree` that the call named. */
  readonly workspaceRoot: string

  /** Registers a tool until the plugin stops, or the returned function is called. */
  tool<Arguments = Record<string, unknown>>(
    definition: ToolDefinition,
    handler: (args: Arguments, call: Call) => unknown,
  ): () => void

  /** The absolute form of a path. Throws if it, or a symlink in it, leads out of the workspace. */
  resolveWorkspace(path?: string): string

  /** Reads a UTF-8 file of the workspace. Rejects if it has more than `maxBytes` (default 1 MiB). */
  readText(path: string, options?: { maxBytes?: number }): Promise<string>

  /**
   * Runs a program, without a shell. A non-zero exit is a result; a timeout, too much output and a
   * program that cannot start reject, the last with Node's `code`, such as ENOENT. Its process group
   * ends with it, its call and its plugin.
   */
  exec(file: string, args?: string[], options?: ExecOptions): Promise<ExecResult>

  /** Runs `start` now, and the function that it returns when the plugin stops. */
  effect(start: () => () => unknown): () => Promise<void>

  /** Offers a service to the plugins that name it in their `inject`. */
  provide(name: string, value: unknown): () => void

  /** Writes to the log that `cordis_inspect` shows, as `console` does. */
  readonly logger: Record<'info' | 'warn' | 'error', (format: unknown, ...values: unknown[]) => void>
}

export interface ToolDefinition {
  name: string
  description?: string
  /** JSON Schema 2020-12. Arguments are checked against it, and then its defaults are filled in. */
  inputSchema?: object
  /** Run by `cordis_promote` and `whetstone plugins test`. */
  examples?: Example[]
}

export interface Example {
  name?: string
  description?: string
  arguments?: Record<string, unknown>
  /** A subset of the result: objects may have more keys, and arrays match item by item. */
  expect?: unknown
}

export interface Call {
  /** Aborted when the call times out or is cancelled. */
  signal: AbortSignal
}

export interface ExecOptions {
  /** Inside the workspace. Default: its top. */
  cwd?: string
  /** Added to the host's environment. A null unsets. */
  env?: Record<string, string | null>
  /** Standard input. Default: none. */
  input?: string
  /** Default 30,000. */
  timeoutMs?: number
  /** For both outputs together. Default 1 MiB. Past it, the program is ended. */
  maxBytes?: number
  /** Past `maxBytes`, give the output so far instead of rejecting. */
  allowTruncatedOutput?: boolean
}

export interface ExecResult {
  /** Null if a signal ended the program. */
  code: number | null
  signal: string | null
  stdout: string
  stderr: string
  /** Whether some output is missing. */
  truncated: boolean
  /** Whether the program printed more than `maxBytes`. */
  outputLimitExceeded: boolean
}
