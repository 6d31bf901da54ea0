- id: whyload
  name: whyload check
  description: Find agent context that never loads, loads twice or is cut.
  entry: whyload check
  language: python
  pass_filenames: false
  # Any file can matter: moving a source folder kills the rule that was scoped to it.
  always_run: true
  # Without these, it would also run on commit-msg, post-checkout and the rest.
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: whyload-fix
  name: whyload check --fix
  description: The same, and make the repairs that can be proven safe.
  entry: whyload check --fix
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
