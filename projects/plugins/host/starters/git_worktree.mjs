// Read-only views of the worktree and its history.

export const name = 'git_worktree'

/** @typedef {import('../whetstone.d.ts').Context} Context */

/** @param {Context} ctx */
export function apply(ctx) {
  /** @param {string[]} args */
  async function git(...args) {
    // Without this, `status` would refresh the user's index.
    const options = { env: { GIT_OPTIONAL_LOCKS: '0' }, maxBytes: 16 * 2 ** 20 }
    const run = await ctx.exec('git', ['--literal-pathspecs', ...args], options)
    if (run.code !== 0) throw new Error(run.stderr.trim())
    return run.stdout
  }

  /** @param {string} revision */
  async function commit(revision) {
    const id = await git('rev-parse', '--verify', '--end-of-options', `${revision}^{commit}`).catch(() => {
      throw new Error(`${JSON.stringify(revision)} names no commit`)
    })
    return id.trim()
  }

  ctx.tool(
    {
      name: 'status',
      description: 'The branch, its commit, and each changed or untracked file with its two status letters.',
      inputSchema: { type: 'object', additionalProperties: false },
      examples: [{ description: 'It runs in any repository, even one with no commit.', arguments: {} }],
    },
    async () => {
      const text = await git('status', '--porcelain', '-z', '--no-renames', '--untracked-files=all')
      const changes = fields(text).map((record) => ({ status: record.slice(0, 2), path: record.slice(3) }))
      const branch = (await git('branch', '--show-current')).trim() || null
      return { branch, head: await commit('HEAD').catch(() => null), clean: changes.length === 0, changes }
    },
  )

  ctx.tool(
    {
      name: 'log',
      description: 'The latest commits, newest first.',
      inputSchema: {
        type: 'object',
        properties: {
          revision: { type: 'string', description: 'Default HEAD.' },
          path: { type: 'string', description: 'Only commits that changed this.' },
          limit: { type: 'integer', minimum: 1, description: 'Default 20.' },
        },
        additionalProperties: false,
      },
    },
    /** @param {{ revision?: string, path?: string, limit?: number }} args */
    async ({ revision = 'HEAD', path, limit = 20 }) => {
      const format = ['-z', '--no-show-signature', '--format=%H%n%an%n%aI%n%s', `--max-count=${limit}`]
      const text = await git('log', ...format, await commit(revision), '--', ...(path ? [path] : []))
      const commits = fields(text).map((record) => {
        const [commit, author, date, subject] = record.split('\n')
        return { commit, author, date, subject }
      })
      return { commits }
    },
  )

  ctx.tool(
    {
      name: 'compare',
      description:
        'What `head` has changed since it parted from `base`: commits each way, and lines by file.',
      inputSchema: {
        type: 'object',
        properties: { base: { type: 'string' }, head: { type: 'string', description: 'Default HEAD.' } },
        required: ['base'],
        additionalProperties: false,
      },
    },
    /** @param {{ base: string, head?: string }} args */
    async (args) => {
      const [base, head] = [await commit(args.base), await commit(args.head ?? 'HEAD')]
      const counts = await git('rev-list', '--left-right', '--count', `${base}...${head}`)
      const [behind, ahead] = counts.split('\t').map(Number)
      const text = await git('diff', '--numstat', '-z', '--no-renames', `${base}...${head}`, '--')
      const files = fields(text).map((record) => {
        const [added, removed, ...path] = record.split('\t')
        return { path: path.join('\t'), added: lineCount(added), removed: lineCount(removed) }
      })
      return { base, head, ahead, behind, files }
    },
  )
}

/** @param {string} text records that each end with NUL */
function fields(text) {
  return text.split('\0').slice(0, -1)
}

/** @param {string | undefined} text a number, or `-` for a binary file */
function lineCount(text) {
  return text === '-' ? null : Number(text)
}
