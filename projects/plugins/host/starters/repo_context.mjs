// Search, read and list the repository's files. Ignored files are left out.

import { existsSync } from 'node:fs'

export const name = 'repo_context'

const MAX_FILE_BYTES = 16 * 2 ** 20
const PATH = { type: 'string', description: 'A file or directory, from the top of the workspace.' }

/** @typedef {import('../whetstone.d.ts').Context} Context */
/** @typedef {{ kind: 'match' | 'context', path: string, line: number, text: string }} Event */

/** @param {Context} ctx */
export function apply(ctx) {
  ctx.tool(
    {
      name: 'search',
      description: 'Find a regular expression. Gives matching lines and their context, in file order.',
      inputSchema: object(['pattern'], {
        pattern: { type: 'string', minLength: 1 },
        path: PATH,
        context: { type: 'integer', minimum: 0, description: 'Lines around each match. Default 0.' },
        limit: { type: 'integer', minimum: 1, description: 'The most matches. Default 100.' },
      }),
      examples: [{ arguments: { pattern: '\\b\\B' }, expect: { events: [], truncated: false } }],
    },
    /** @param {{ pattern: string, path?: string, context?: number, limit?: number }} args */
    async ({ pattern, path = '.', context = 0, limit = 100 }) => {
      const records = await grep(ctx, ['-I', '--line-number', '--perl-regexp', '-e', pattern], path)
      /** @type {Map<string, Set<number>>} */
      const matches = new Map()
      const found = [...records.text.matchAll(/([^\0]+)\0(\d+)\0[^\n]*\n/g)]
      for (const [, file = '', line] of found) {
        matches.set(file, (matches.get(file) ?? new Set()).add(Number(line)))
      }
      /** @type {Event[][]} */
      const events = []
      let room = limit
      for (const [file, lines] of matches) {
        if (room > 0) events.push(await eventsIn(ctx, file, lines, room, context))
        room -= lines.size
      }
      return { events: events.flat(), truncated: records.truncated || found.length > limit }
    },
  )

  ctx.tool(
    {
      name: 'read',
      description: 'Read a range of lines of a file. Lines count from 1, and both ends are included.',
      inputSchema: object(['path'], {
        path: PATH,
        start_line: { type: 'integer', minimum: 1 },
        end_line: { type: 'integer', minimum: 1 },
      }),
    },
    /** @param {{ path: string, start_line?: number, end_line?: number }} args */
    async ({ path, start_line = 1, end_line = Infinity }) => {
      if (end_line < start_line) throw new Error(`end_line ${end_line} is before start_line ${start_line}`)
      const all = await linesOf(ctx, path)
      const lines = all.slice(start_line - 1, end_line)
      return { path, start_line, end_line: start_line + lines.length - 1, total_lines: all.length, lines }
    },
  )

  ctx.tool(
    {
      name: 'files',
      description: 'List the files under a directory.',
      inputSchema: object([], {
        path: PATH,
        limit: { type: 'integer', minimum: 1, description: 'The most files. Default 500.' },
      }),
      examples: [{ arguments: { limit: 1 }, expect: { truncated: true } }],
    },
    /** @param {{ path?: string, limit?: number }} args */
    async ({ path = '.', limit = 500 }) => {
      // Unlike ls-files, this passes over deleted files and works outside a repository.
      // The second mode finds the empty files.
      const modes = ['--files-with-matches', '--files-without-match']
      const lists = await Promise.all(modes.map((mode) => grep(ctx, [mode, '-e', '^'], path)))
      const files = lists.flatMap(({ text }) => text.split('\0').slice(0, -1)).sort()
      const truncated = files.length > limit || lists.some((list) => list.truncated)
      return { files: files.slice(0, limit), total: files.length, truncated }
    },
  )
}

/**
 * @param {string[]} required
 * @param {object} properties
 */
function object(required, properties) {
  return { type: 'object', properties, required, additionalProperties: false }
}

/**
 * @param {Context} ctx
 * @param {string[]} args
 * @param {string} path
 */
async function grep(ctx, args, path) {
  if (!existsSync(ctx.resolveWorkspace(path))) throw new Error(`there is no ${JSON.stringify(path)}`)
  const plain = ['--exclude-standard', '--null', '--no-color', '--no-column', '--no-full-name']
  const options = { maxBytes: MAX_FILE_BYTES, allowTruncatedOutput: true }
  const attempt = (/** @type {string} */ mode) =>
    ctx.exec('git', ['--literal-pathspecs', 'grep', mode, ...plain, ...args, '--', path], options)
  let run = await attempt('--untracked')
  // That fails outside a repository.
  if (run.code === 128) run = await attempt('--no-index')
  if (!run.truncated && run.code !== 0 && run.code !== 1) throw new Error(run.stderr.trim())
  return { text: run.stdout, truncated: run.truncated }
}

/**
 * @param {Context} ctx
 * @param {string} path
 */
async function linesOf(ctx, path) {
  const lines = (await ctx.readText(path, { maxBytes: MAX_FILE_BYTES })).split(/\r?\n/)
  // A final newline ends the last line; it does not begin another.
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines
}

/**
 * @param {Context} ctx
 * @param {string} path
 * @param {Set<number>} matches in ascending order
 * @param {number} limit
 * @param {number} context
 */
async function eventsIn(ctx, path, matches, limit, context) {
  const lines = await linesOf(ctx, path)
  /** @type {Event[]} */
  const events = []
  let line = 1
  for (const match of [...matches].slice(0, limit)) {
    const last = Math.min(match + context, lines.length)
    for (line = Math.max(line, match - context); line <= last; line++) {
      events.push({ kind: matches.has(line) ? 'match' : 'context', path, line, text: lines[line - 1] ?? '' })
    }
  }
  return events
}
