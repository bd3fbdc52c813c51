# The starter plugins, straight from the sources that `whetstone init` copies elsewhere.
- id: repo_context
  name: ../projects/plugins/host/starters/repo_context.mjs
- id: git_worktree
  name: ../projects/plugins/host/starters/git_worktree.mjs
