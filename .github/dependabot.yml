version: 2
updates:
  - package-ecosystem: docker
    directory: /
    schedule: { interval: weekly }
    ignore:
      - dependency-name: node
        update-types: ['version-update:semver-major']
  - package-ecosystem: github-actions
    directory: /
    schedule: { interval: monthly }
    groups:
      actions: { patterns: ['*'] }
  - package-ecosystem: npm
    directory: /
    schedule: { interval: monthly }
    groups:
      libraries: { patterns: ['*'] }
    # The next major version of several libraries needs a newer Node than the package does.
    ignore:
      - dependency-name: '*'
        update-types: ['version-update:semver-major']
