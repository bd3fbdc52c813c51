// What the supervisor and the host say to each other, one JSON object a line.
// The other side is projects/plugins/src/host/protocol.rs.

/** Names a plugin: its scope, a colon and its entry's id. */
export type Key = string

/** The first argument of the host's process. */
export interface Options {
  root: string
  loadTimeoutMs: number
  /** Whether the last host hung, and no plugin could be blamed. */
  trace: boolean
}

/** A plugin that hung or killed an earlier host, and what it was made of at the time. */
export interface Quarantined {
  plugin: Key
  error: string
  entry: string
  /** From path to stamp. */
  files: Record<string, string>
}

/** A scope's entry list, which the supervisor has validated. */
export interface List {
  scope: string
  path: string
  text: string
  /** The id of every entry in the order of the text, those without one included. */
  ids: string[]
}

export type Request =
  | { type: 'check'; plugin: Key; source: string }
  | { type: 'status'; plugin?: Key; reload: boolean }
  | { type: 'sync' }
  | Invoke

export interface Invoke {
  type: 'invoke'
  plugin: Key
  tool: string
  arguments: Record<string, unknown>
  timeoutMs: number
  catalog?: string
}

export type Incoming =
  | (Request & { id: number })
  | { type: 'list'; list: List }
  | { type: 'quarantine'; plugins: Quarantined[] }
  | { type: 'cancel'; id: number }

export type Outgoing =
  | { type: 'ready'; pid: number }
  /** From here on the call may have had effects, so it is never sent again. */
  | { type: 'begun'; id: number }
  /** `json` stays text, so that no result can make the message itself unreadable. */
  | { type: 'reply'; id: number; json: string }
  | { type: 'failure'; id: number; error: Failure }
  /** Who is to blame should the host now die or fall silent. */
  | { type: 'loading'; plugin: Key | null }
  /** What a plugin is made of. `entry` comes first and begins the record anew. */
  | { type: 'importing'; plugin: Key; entry?: string; files: Record<string, string> }
  | { type: 'log'; plugin: Key; lines: string[] }
  /** The host takes no more requests, and exits once the calls that have begun are answered. */
  | { type: 'retiring'; fault?: { plugin: Key; error: string } }

export interface Failure {
  code: string
  message: string
  line?: number
  column?: number
}

export interface PluginStatus {
  plugin: Key
  state: 'active' | 'disabled' | 'waiting' | 'failed'
  error?: string
  line?: number
  tools: { name: string; description: string; inputSchema: object; examples: unknown[] }[]
  /** What it imports; given only where one plugin was asked for. */
  files?: string[]
}
