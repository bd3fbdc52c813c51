// The board serves this module: its copy of the reader's drafts, or null on a team's server.

declare const kept: Record<string, Record<string, { value: string; at: number }>> | null
export default kept
