# Written by `npm run generate` from the schemas in src/api.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.towline.dev
spec:
  group: towline.dev
  scope: Namespaced
  names:
    kind: App
    listKind: AppList
    plural: apps
    singular: app
    categories:
      - towline
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Objects
          type: string
          jsonPath: .status.componentsReady
        - name: Revision
          type: string
          jsonPath: .status.appliedRevision
        - name: Attempted
          type: string
          jsonPath: .status.attemptedRevision
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Description
          type: string
          jsonPath: .status.friendlyDescription
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                serviceAccountName:
                  description: The account, in the App's namespace, that reads, applies and deletes. With cluster, it only signs in to clouds, and is optional.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                cluster:
                  description: Deploy to another cluster.
                  type: object
                  properties:
                    kubeconfigSecretRef:
                      type: object
                      properties:
                        name:
                          type: string
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          description: Its name, in the App's namespace.
                        key:
                          description: "The key that holds the kubeconfig. Default: value."
                          type: string
                          minLength: 1
                          maxLength: 253
                      required:
                        - name
                      description: A Secret with a kubeconfig whose credentials are inline, unless there is a provider.
                    provider:
                      description: Sign in to this cloud's cluster as the App's service account.
                      type: string
                      enum:
                        - aws
                        - gcp
                        - azure
                    name:
                      description: "With provider, the cluster's name in EKS, or its full name in GKE. Default: from the kubeconfig."
                      type: string
                      minLength: 1
                      maxLength: 512
                    namespace:
                      description: "For objects that name no namespace. Default: the kubeconfig's."
                      type: string
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  required:
                    - kubeconfigSecretRef
                  x-kubernetes-validations:
                    - rule: "!has(self.name) || has(self.provider)"
                      message: name needs provider
                defaultNamespace:
                  description: "For namespaced objects that name none. Default: the App's."
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                releaseName:
                  description: "app.name in templates. Default: the App's name."
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                syncPeriod:
                  description: "How often sources are polled. Retries double from 1s up to this. Default: 30s."
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                      message: must be between 1s and 168h
                paused:
                  description: "Start no further runs. Deletion still works. Default: false."
                  type: boolean
                canceled:
                  description: "Like paused, and also abort the run under way. Default: false."
                  type: boolean
                noopDelete:
                  description: "Deleting the App leaves its objects exactly as they are. Default: false."
                  type: boolean
                fetch:
                  minItems: 1
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        description: "Where steps see these files. Default: the root if alone, else 0/, 1/, ..."
                        type: string
                        maxLength: 1024
                      include:
                        description: Only the files that these patterns match are read as manifests or templates.
                        maxItems: 64
                        type: array
                        items:
                          type: string
                          maxLength: 1024
                      exclude:
                        description: The files that these patterns match are not read as manifests or templates.
                        maxItems: 64
                        type: array
                        items:
                          type: string
                          maxLength: 1024
                      git:
                        description: A git repository.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: The repository, as an https://, http:// or ssh:// URL, or as user@host:path.
                          ref:
                            description: "A branch, a tag, a full ref or a full commit id. Default: the remote's default branch."
                            type: string
                            minLength: 1
                            maxLength: 255
                          refSelection:
                            description: Chooses a tag, in place of ref.
                            type: object
                            properties:
                              semver:
                                type: object
                                properties:
                                  constraints:
                                    description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                    type: string
                                    maxLength: 256
                                  prereleases:
                                    description: If set, prereleases count too.
                                    type: object
                                    properties:
                                      identifiers:
                                        description: Only those with one of these, such as rc.
                                        maxItems: 16
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 64
                                description: The highest tag that is a fitting semantic version.
                            required:
                              - semver
                          subPath:
                            description: "The folder to deploy. Default: all of the source."
                            type: string
                            maxLength: 1024
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: Its name, in the App's namespace.
                            required:
                              - name
                            description: A Secret with username and password, a token or a GitHub App's keys, and optionally ca.crt; or with an SSH key and known hosts.
                          submodules:
                            description: If true, submodules are fetched too.
                            type: boolean
                          verification:
                            description: Deploys only a commit or annotated tag that one of these keys has signed.
                            type: object
                            properties:
                              publicKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret whose values are OpenPGP or SSH public keys.
                            required:
                              - publicKeysSecretRef
                        required:
                          - url
                        x-kubernetes-validations:
                          - rule: "!has(self.ref) || !has(self.refSelection)"
                            message: set ref or refSelection, not both
                      inline:
                        description: Files written in the App, or held in Secrets and ConfigMaps.
                        type: object
                        properties:
                          paths:
                            description: File contents by path.
                            type: object
                            additionalProperties:
                              type: string
                          pathsFrom:
                            description: Files from Secrets and ConfigMaps.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys become files.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    directoryPath:
                                      description: The folder that the files appear in.
                                      type: string
                                      maxLength: 1024
                                  required:
                                    - name
                                configMapRef:
                                  description: A ConfigMap whose keys become files.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    directoryPath:
                                      description: The folder that the files appear in.
                                      type: string
                                      maxLength: 1024
                                  required:
                                    - name
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef"
                      http:
                        description: An archive or a file on a web server.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: A tar, tar.gz or zip archive, or a single file.
                          sha256:
                            description: The digest that the download must have. With it the URL is not polled.
                            type: string
                            pattern: ^[0-9a-fA-F]{64}$
                          subPath:
                            description: "The folder to deploy. Default: all of the source."
                            type: string
                            maxLength: 1024
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: Its name, in the App's namespace.
                            required:
                              - name
                            description: A Secret with username and password, or token, and optionally ca.crt.
                        required:
                          - url
                      image:
                        description: The files of an artifact or image in an OCI registry.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: The artifact, as in example.com/shop:1.0.0 or example.com/shop@sha256:DIGEST.
                          tagSelection:
                            description: Chooses a tag, for a url that has none.
                            type: object
                            properties:
                              semver:
                                type: object
                                properties:
                                  constraints:
                                    description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                    type: string
                                    maxLength: 256
                                  prereleases:
                                    description: If set, prereleases count too.
                                    type: object
                                    properties:
                                      identifiers:
                                        description: Only those with one of these, such as rc.
                                        maxItems: 16
                                        type: array
                                        items:
                                          type: string
                                          maxLength: 64
                                description: The highest tag that is a fitting semantic version.
                            required:
                              - semver
                          subPath:
                            description: "The folder to deploy. Default: all of the source."
                            type: string
                            maxLength: 1024
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: Its name, in the App's namespace.
                            required:
                              - name
                            description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                          provider:
                            description: Sign in to this cloud's registry as the App's service account.
                            type: string
                            enum:
                              - aws
                              - gcp
                              - azure
                          verification:
                            description: Deploys only a digest that cosign has signed.
                            type: object
                            properties:
                              publicKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret with public keys in PEM form, of which one must have signed.
                              identities:
                                description: Keyless signers, of which one must have signed.
                                minItems: 1
                                maxItems: 32
                                type: array
                                items:
                                  type: object
                                  properties:
                                    issuer:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The OIDC issuer in the signer's certificate. It must be equal, or if this starts with ^, match this RE2 pattern as a whole.
                                    subject:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The email address or URI in the signer's certificate. It must be equal, or if this starts with ^, match this RE2 pattern as a whole.
                                  required:
                                    - issuer
                                    - subject
                              trustedRootSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: "A Secret with the trusted_root.json for identities. Default: that of Sigstore's public instance."
                            x-kubernetes-validations:
                              - rule: "(has(self.publicKeysSecretRef) ? 1 : 0) + (has(self.identities) ? 1 : 0) == 1"
                                message: "set exactly one of: publicKeysSecretRef, identities"
                              - rule: "!has(self.trustedRootSecretRef) || has(self.identities)"
                                message: trustedRootSecretRef needs identities
                        required:
                          - url
                      helmChart:
                        description: A chart from a Helm repository or an OCI registry.
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^\w[\w./-]*$
                            description: The chart's name in the repository.
                          version:
                            description: "A version or a range. Default: the highest that is no prerelease."
                            type: string
                            maxLength: 256
                          repository:
                            type: object
                            properties:
                              url:
                                type: string
                                minLength: 1
                                maxLength: 2048
                                description: The URL that helm repo add takes, or oci:// with the path that the chart lies under.
                              secretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                              provider:
                                description: Sign in to this cloud's registry as the App's service account.
                                type: string
                                enum:
                                  - aws
                                  - gcp
                                  - azure
                            required:
                              - url
                            description: Where the chart is published.
                          verification:
                            description: Deploys only a digest that cosign has signed.
                            type: object
                            properties:
                              publicKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret with public keys in PEM form, of which one must have signed.
                              identities:
                                description: Keyless signers, of which one must have signed.
                                minItems: 1
                                maxItems: 32
                                type: array
                                items:
                                  type: object
                                  properties:
                                    issuer:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The OIDC issuer in the signer's certificate. It must be equal, or if this starts with ^, match this RE2 pattern as a whole.
                                    subject:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The email address or URI in the signer's certificate. It must be equal, or if this starts with ^, match this RE2 pattern as a whole.
                                  required:
                                    - issuer
                                    - subject
                              trustedRootSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: "A Secret with the trusted_root.json for identities. Default: that of Sigstore's public instance."
                            x-kubernetes-validations:
                              - rule: "(has(self.publicKeysSecretRef) ? 1 : 0) + (has(self.identities) ? 1 : 0) == 1"
                                message: "set exactly one of: publicKeysSecretRef, identities"
                              - rule: "!has(self.trustedRootSecretRef) || has(self.identities)"
                                message: trustedRootSecretRef needs identities
                        required:
                          - name
                          - repository
                    x-kubernetes-validations:
                      - rule: "(has(self.git) ? 1 : 0) + (has(self.inline) ? 1 : 0) + (has(self.http) ? 1 : 0) + (has(self.image) ? 1 : 0) + (has(self.helmChart) ? 1 : 0) == 1"
                        message: "set exactly one of: git, inline, http, image, helmChart"
                  description: Where the files come from.
                values:
                  description: Data values for every template step. These win.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                valuesFrom:
                  description: Where further values come from, later over earlier.
                  maxItems: 32
                  type: array
                  items:
                    type: object
                    properties:
                      secretRef:
                        description: A Secret whose keys hold YAML documents.
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: Its name, in the App's namespace.
                          key:
                            description: "Read only this key. Default: every key, in sorted order."
                            type: string
                            minLength: 1
                            maxLength: 253
                          targetPath:
                            description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          optional:
                            description: If it or its key is missing, it gives no values instead of an error.
                            type: boolean
                        required:
                          - name
                        x-kubernetes-validations:
                          - rule: "!has(self.targetPath) || has(self.key)"
                            message: targetPath needs key
                      configMapRef:
                        description: A ConfigMap whose keys hold YAML documents.
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: Its name, in the App's namespace.
                          key:
                            description: "Read only this key. Default: every key, in sorted order."
                            type: string
                            minLength: 1
                            maxLength: 253
                          targetPath:
                            description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                            type: string
                            minLength: 1
                            maxLength: 1024
                          optional:
                            description: If it or its key is missing, it gives no values instead of an error.
                            type: boolean
                        required:
                          - name
                        x-kubernetes-validations:
                          - rule: "!has(self.targetPath) || has(self.key)"
                            message: targetPath needs key
                      path:
                        description: A YAML file among the fetched files.
                        type: string
                        maxLength: 1024
                      optional:
                        description: If the file at path is missing, it gives no values instead of an error.
                        type: boolean
                      downwardAPI:
                        description: Facts about the App and its cluster.
                        type: object
                        properties:
                          items:
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 1024
                                  description: The dotted path of the value to set.
                                fieldPath:
                                  description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                  type: string
                                  maxLength: 512
                                kubernetesVersion:
                                  description: The target cluster's version.
                                  type: object
                                  properties: {}
                                kubernetesAPIs:
                                  description: The group versions that the target cluster serves.
                                  type: object
                                  properties: {}
                                kappControllerVersion:
                                  description: Towline's version.
                                  type: object
                                  properties: {}
                              required:
                                - name
                              x-kubernetes-validations:
                                - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                  message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                            description: The values to set.
                        required:
                          - items
                      folders:
                        description: "A list of folders: name and path."
                        type: object
                        properties:
                          match:
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                            description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                          targetPath:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The dotted path of the value to set.
                        required:
                          - match
                          - targetPath
                      files:
                        description: "A list of YAML or JSON files: name, path, folder and content."
                        type: object
                        properties:
                          match:
                            minItems: 1
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                            description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                          targetPath:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The dotted path of the value to set.
                        required:
                          - match
                          - targetPath
                      clusters:
                        description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                        type: object
                        properties:
                          selector:
                            description: Only those with these labels.
                            type: object
                            properties:
                              matchLabels:
                                description: Labels that must have these values.
                                type: object
                                additionalProperties:
                                  type: string
                              matchExpressions:
                                description: Requirements that must all hold.
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    key:
                                      type: string
                                      minLength: 1
                                      maxLength: 317
                                      description: The label.
                                    operator:
                                      type: string
                                      enum:
                                        - In
                                        - NotIn
                                        - Exists
                                        - DoesNotExist
                                      description: How it is compared.
                                    values:
                                      description: For In and NotIn.
                                      maxItems: 256
                                      type: array
                                      items:
                                        type: string
                                        maxLength: 63
                                  required:
                                    - key
                                    - operator
                          targetPath:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The dotted path of the value to set.
                        required:
                          - targetPath
                      pullRequests:
                        description: "A list of open pull requests: number, branch, commit, title, author and labels."
                        type: object
                        properties:
                          provider:
                            type: string
                            enum:
                              - github
                              - gitlab
                              - gitea
                            description: The kind of forge.
                          url:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: The repository, as for a git source.
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: Its name, in the App's namespace.
                            required:
                              - name
                            description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                          labels:
                            description: Only those with all of these labels.
                            maxItems: 32
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 255
                          allowForks:
                            description: If true, pull requests from forks are listed too.
                            type: boolean
                          targetPath:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The dotted path of the value to set.
                        required:
                          - provider
                          - url
                          - targetPath
                      imageTag:
                        description: The tag and digest of the newest matching image.
                        type: object
                        properties:
                          url:
                            type: string
                            minLength: 1
                            maxLength: 2048
                            description: The image without a tag, as in example.com/shop.
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                description: Its name, in the App's namespace.
                            required:
                              - name
                            description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                          provider:
                            description: Sign in to this cloud's registry as the App's service account.
                            type: string
                            enum:
                              - aws
                              - gcp
                              - azure
                          semver:
                            description: The highest tag that is a fitting semantic version. Text stands for constraints.
                            properties:
                              constraints:
                                description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                type: string
                                maxLength: 256
                              prereleases:
                                description: If set, prereleases count too.
                                type: object
                                properties:
                                  identifiers:
                                    description: Only those with one of these, such as rc.
                                    maxItems: 16
                                    type: array
                                    items:
                                      type: string
                                      maxLength: 64
                            x-kubernetes-preserve-unknown-fields: true
                          pattern:
                            description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                            type: string
                            minLength: 1
                            maxLength: 256
                          targetPath:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            description: The dotted path of the value to set.
                        required:
                          - url
                          - targetPath
                        oneOf:
                          - required:
                              - semver
                          - required:
                              - pattern
                    x-kubernetes-validations:
                      - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                        message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                      - rule: "!has(self.optional) || has(self.path)"
                        message: optional needs path. For a Secret or ConfigMap, put it beside the name
                template:
                  description: "Steps, in order. Default: inferred from the files."
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      nunjucks:
                        description: Render the files as nunjucks templates.
                        type: object
                        properties:
                          paths:
                            description: "The files and folders to render. Default: all."
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                          exclude:
                            description: Files, folders and glob patterns to leave out.
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      helmTemplate:
                        description: Render a Helm chart.
                        type: object
                        properties:
                          path:
                            description: "The chart's folder. Default: the source whose root has a Chart.yaml."
                            type: string
                            maxLength: 1024
                          name:
                            description: "The release's name. Default: spec.releaseName."
                            type: string
                            maxLength: 53
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          namespace:
                            description: "The release's namespace, where its objects go if they name none. Default: spec.defaultNamespace."
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          repositories:
                            description: Logins for the chart's private dependencies.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 2048
                                  description: The repository as Chart.yaml or helmCharts has it, or the start of that.
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                  required:
                                    - name
                                  description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                provider:
                                  description: Sign in to this cloud's registry as the App's service account.
                                  type: string
                                  enum:
                                    - aws
                                    - gcp
                                    - azure
                              required:
                                - url
                              description: A repository and its login.
                          skipCrds:
                            description: Leave out the crds/ folders of the chart and of its subcharts.
                            type: boolean
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      kustomize:
                        description: Build a kustomization, over the output of the step before.
                        type: object
                        properties:
                          path:
                            description: "The folder to build. Default: the source whose root has a kustomization."
                            type: string
                            maxLength: 1024
                          components:
                            description: Components, after the kustomization's own. A path starts at the folder that is built.
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              minLength: 1
                              maxLength: 1024
                          repositories:
                            description: Logins for private charts in helmCharts.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                url:
                                  type: string
                                  minLength: 1
                                  maxLength: 2048
                                  description: The repository as Chart.yaml or helmCharts has it, or the start of that.
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                  required:
                                    - name
                                  description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                provider:
                                  description: Sign in to this cloud's registry as the App's service account.
                                  type: string
                                  enum:
                                    - aws
                                    - gcp
                                    - azure
                              required:
                                - url
                              description: A repository and its login.
                          clientOnly:
                            description: If true, helmCharts see helm's built-in capabilities, and lookup finds nothing.
                            type: boolean
                          patches:
                            description: Patches, after the kustomization's own.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                patch:
                                  type: string
                                  minLength: 1
                                  maxLength: 262144
                                  description: A strategic merge patch or a JSON patch, as a nunjucks template.
                                target:
                                  description: "The objects to patch. Default: the one that the patch names."
                                  type: object
                                  properties:
                                    group:
                                      description: The API group.
                                      type: string
                                      maxLength: 1024
                                    version:
                                      description: The API version.
                                      type: string
                                      maxLength: 1024
                                    kind:
                                      description: The kind.
                                      type: string
                                      maxLength: 1024
                                    name:
                                      description: The name, as a regular expression.
                                      type: string
                                      maxLength: 1024
                                    namespace:
                                      description: The namespace.
                                      type: string
                                      maxLength: 1024
                                    labelSelector:
                                      description: A selector over labels.
                                      type: string
                                      maxLength: 1024
                                    annotationSelector:
                                      description: A selector over annotations.
                                      type: string
                                      maxLength: 1024
                              required:
                                - patch
                          images:
                            description: Image changes, over the kustomization's own.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 1024
                                  description: The image to change, without its tag.
                                newName:
                                  description: Its new name.
                                  type: string
                                  maxLength: 1024
                                newTag:
                                  description: Its new tag.
                                  type: string
                                  maxLength: 1024
                                digest:
                                  description: Its new digest.
                                  type: string
                                  maxLength: 1024
                              required:
                                - name
                          replicas:
                            description: Replica counts, over the kustomization's own.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: The workload's name, before any prefix or suffix.
                                count:
                                  type: integer
                                  minimum: 0
                                  maximum: 2147483647
                                  description: Its number of replicas.
                              required:
                                - name
                                - count
                          labels:
                            description: Labels, after the kustomization's own.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                pairs:
                                  type: object
                                  additionalProperties:
                                    type: string
                                  description: Labels for every object.
                                includeSelectors:
                                  description: Also put them in selectors and pod templates.
                                  type: boolean
                                includeTemplates:
                                  description: Also put them in pod templates.
                                  type: boolean
                              required:
                                - pairs
                          commonAnnotations:
                            description: Annotations for every object, over the kustomization's own.
                            type: object
                            additionalProperties:
                              type: string
                          namespace:
                            description: Takes the place of the kustomization's namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          namePrefix:
                            description: Takes the place of the kustomization's namePrefix.
                            type: string
                            maxLength: 1024
                          nameSuffix:
                            description: Takes the place of the kustomization's nameSuffix.
                            type: string
                            maxLength: 1024
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      ytt:
                        description: Render the files, or change the output of the step before, with ytt.
                        type: object
                        properties:
                          paths:
                            description: "Files and folders; - is the output of the step before. Default: that output, else all files."
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                          inline:
                            description: More files, read after those.
                            type: object
                            properties:
                              paths:
                                description: File contents by path.
                                type: object
                                additionalProperties:
                                  type: string
                              pathsFrom:
                                description: Files from Secrets and ConfigMaps.
                                maxItems: 64
                                type: array
                                items:
                                  type: object
                                  properties:
                                    secretRef:
                                      description: A Secret whose keys become files.
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                        directoryPath:
                                          description: The folder that the files appear in.
                                          type: string
                                          maxLength: 1024
                                      required:
                                        - name
                                    configMapRef:
                                      description: A ConfigMap whose keys become files.
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                        directoryPath:
                                          description: The folder that the files appear in.
                                          type: string
                                          maxLength: 1024
                                      required:
                                        - name
                                  x-kubernetes-validations:
                                    - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) == 1"
                                      message: "set exactly one of: secretRef, configMapRef"
                          ignoreUnknownComments:
                            description: "Accept comments that start with neither #@ nor #!."
                            type: boolean
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      cue:
                        description: Export objects from CUE.
                        type: object
                        properties:
                          paths:
                            description: "The files or packages to export. Default: the package at the root."
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                          inputExpression:
                            description: "Where the values go, such as \"config:\". Default: the top level."
                            type: string
                            maxLength: 1024
                          outputExpression:
                            description: "What holds the objects. Default: the top level."
                            type: string
                            maxLength: 1024
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      substitute:
                        description: Replace ${NAME} in the objects with values, as Flux does.
                        type: object
                        properties:
                          allowMissing:
                            description: A variable that is not set and has no default is empty, not an error.
                            type: boolean
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values. With no key, each key of a Secret or ConfigMap is one variable.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                      cnab:
                        description: Run the actions of a CNAB bundle as Jobs.
                        type: object
                        properties:
                          path:
                            description: "The bundle's file or folder. Default: the source whose root has a bundle.json."
                            type: string
                            maxLength: 1024
                          serviceAccountName:
                            description: "The account that the invocation image runs as. Default: it gets no token."
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          credentials:
                            description: The bundle's credentials.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: The credential's name in the bundle.
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the namespace of the Jobs.
                                    key:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[-._a-zA-Z0-9]+$
                                      description: The key that holds the credential.
                                  required:
                                    - name
                                    - key
                                  description: The Secret that the Jobs get it from.
                              required:
                                - name
                                - secretRef
                      sops:
                        description: Decrypt SOPS files for the steps that follow.
                        type: object
                        properties:
                          age:
                            description: Decrypt with age.
                            type: object
                            properties:
                              privateKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret whose keys hold age identities.
                            required:
                              - privateKeysSecretRef
                          pgp:
                            description: Decrypt with PGP.
                            type: object
                            properties:
                              privateKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                required:
                                  - name
                                description: A Secret whose keys hold armored private keys.
                            required:
                              - privateKeysSecretRef
                          provider:
                            description: Decrypt with this cloud's key service, as the App's service account.
                            type: string
                            enum:
                              - aws
                              - gcp
                              - azure
                          paths:
                            description: "The files and folders to decrypt. Default: all that later steps read."
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 1024
                        x-kubernetes-validations:
                          - rule: has(self.age) || has(self.pgp) || has(self.provider)
                            message: "set at least one of: age, pgp, provider"
                      stack:
                        description: Render a stack into AppDefinitions that are pinned to its revision.
                        type: object
                        properties:
                          path:
                            description: "The stack's folder. Default: the source whose root has a stack.yaml."
                            type: string
                            maxLength: 1024
                          serviceAccountName:
                            description: "The account that deploys each instance, beside that instance's App. Default: spec.serviceAccountName."
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          appNamespace:
                            description: "Where the instances' Apps live. Default: beside each instance."
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      stackInstance:
                        description: Render one instance of a stack's CRD. Its definitions use this.
                        type: object
                        properties:
                          path:
                            description: "The stack's folder. Default: the source whose root has a stack.yaml."
                            type: string
                            maxLength: 1024
                          crd:
                            type: string
                            minLength: 1
                            maxLength: 317
                            description: The entry of behaviors.crds whose directories are rendered.
                          valuesFrom:
                            description: Values for this step alone, under spec.valuesFrom and spec.values.
                            maxItems: 32
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  description: A Secret whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                configMapRef:
                                  description: A ConfigMap whose keys hold YAML documents.
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 253
                                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                      description: Its name, in the App's namespace.
                                    key:
                                      description: "Read only this key. Default: every key, in sorted order."
                                      type: string
                                      minLength: 1
                                      maxLength: 253
                                    targetPath:
                                      description: Use the key's text as the one value at this dotted path, instead of reading it as YAML.
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                    optional:
                                      description: If it or its key is missing, it gives no values instead of an error.
                                      type: boolean
                                  required:
                                    - name
                                  x-kubernetes-validations:
                                    - rule: "!has(self.targetPath) || has(self.key)"
                                      message: targetPath needs key
                                path:
                                  description: A YAML file among the fetched files.
                                  type: string
                                  maxLength: 1024
                                optional:
                                  description: If the file at path is missing, it gives no values instead of an error.
                                  type: boolean
                                downwardAPI:
                                  description: Facts about the App and its cluster.
                                  type: object
                                  properties:
                                    items:
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                            minLength: 1
                                            maxLength: 1024
                                            description: The dotted path of the value to set.
                                          fieldPath:
                                            description: "A field of the App: metadata.name, .namespace, .uid, .labels, .annotations, or .labels['key']."
                                            type: string
                                            maxLength: 512
                                          kubernetesVersion:
                                            description: The target cluster's version.
                                            type: object
                                            properties: {}
                                          kubernetesAPIs:
                                            description: The group versions that the target cluster serves.
                                            type: object
                                            properties: {}
                                          kappControllerVersion:
                                            description: Towline's version.
                                            type: object
                                            properties: {}
                                        required:
                                          - name
                                        x-kubernetes-validations:
                                          - rule: "(has(self.fieldPath) ? 1 : 0) + (has(self.kubernetesVersion) ? 1 : 0) + (has(self.kubernetesAPIs) ? 1 : 0) + (has(self.kappControllerVersion) ? 1 : 0) == 1"
                                            message: "set exactly one of: fieldPath, kubernetesVersion, kubernetesAPIs, kappControllerVersion"
                                      description: The values to set.
                                  required:
                                    - items
                                folders:
                                  description: "A list of folders: name and path."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                files:
                                  description: "A list of YAML or JSON files: name, path, folder and content."
                                  type: object
                                  properties:
                                    match:
                                      minItems: 1
                                      maxItems: 64
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 1024
                                      description: Globs, from the root of the first git source's repository. One that starts with ! excludes.
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - match
                                    - targetPath
                                clusters:
                                  description: "A list of the Secrets beside the App that have the label towline.dev/cluster: name, labels, annotations."
                                  type: object
                                  properties:
                                    selector:
                                      description: Only those with these labels.
                                      type: object
                                      properties:
                                        matchLabels:
                                          description: Labels that must have these values.
                                          type: object
                                          additionalProperties:
                                            type: string
                                        matchExpressions:
                                          description: Requirements that must all hold.
                                          maxItems: 64
                                          type: array
                                          items:
                                            type: object
                                            properties:
                                              key:
                                                type: string
                                                minLength: 1
                                                maxLength: 317
                                                description: The label.
                                              operator:
                                                type: string
                                                enum:
                                                  - In
                                                  - NotIn
                                                  - Exists
                                                  - DoesNotExist
                                                description: How it is compared.
                                              values:
                                                description: For In and NotIn.
                                                maxItems: 256
                                                type: array
                                                items:
                                                  type: string
                                                  maxLength: 63
                                            required:
                                              - key
                                              - operator
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - targetPath
                                pullRequests:
                                  description: "A list of open pull requests: number, branch, commit, title, author and labels."
                                  type: object
                                  properties:
                                    provider:
                                      type: string
                                      enum:
                                        - github
                                        - gitlab
                                        - gitea
                                      description: The kind of forge.
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The repository, as for a git source.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with a token or a GitHub App's keys, and optionally address and ca.crt.
                                    labels:
                                      description: Only those with all of these labels.
                                      maxItems: 32
                                      type: array
                                      items:
                                        type: string
                                        minLength: 1
                                        maxLength: 255
                                    allowForks:
                                      description: If true, pull requests from forks are listed too.
                                      type: boolean
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - provider
                                    - url
                                    - targetPath
                                imageTag:
                                  description: The tag and digest of the newest matching image.
                                  type: object
                                  properties:
                                    url:
                                      type: string
                                      minLength: 1
                                      maxLength: 2048
                                      description: The image without a tag, as in example.com/shop.
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                          maxLength: 253
                                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                          description: Its name, in the App's namespace.
                                      required:
                                        - name
                                      description: A Secret with username and password, token or a docker config, and optionally ca.crt.
                                    provider:
                                      description: Sign in to this cloud's registry as the App's service account.
                                      type: string
                                      enum:
                                        - aws
                                        - gcp
                                        - azure
                                    semver:
                                      description: The highest tag that is a fitting semantic version. Text stands for constraints.
                                      properties:
                                        constraints:
                                          description: "A range, such as \">=1.2.0 <2.0.0\". Default: any version."
                                          type: string
                                          maxLength: 256
                                        prereleases:
                                          description: If set, prereleases count too.
                                          type: object
                                          properties:
                                            identifiers:
                                              description: Only those with one of these, such as rc.
                                              maxItems: 16
                                              type: array
                                              items:
                                                type: string
                                                maxLength: 64
                                      x-kubernetes-preserve-unknown-fields: true
                                    pattern:
                                      description: The newest tag that this RE2 expression matches, by the numbers in its groups and then in the tag.
                                      type: string
                                      minLength: 1
                                      maxLength: 256
                                    targetPath:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The dotted path of the value to set.
                                  required:
                                    - url
                                    - targetPath
                                  oneOf:
                                    - required:
                                        - semver
                                    - required:
                                        - pattern
                              x-kubernetes-validations:
                                - rule: "(has(self.secretRef) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.path) ? 1 : 0) + (has(self.downwardAPI) ? 1 : 0) + (has(self.folders) ? 1 : 0) + (has(self.files) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.pullRequests) ? 1 : 0) + (has(self.imageTag) ? 1 : 0) == 1"
                                  message: "set exactly one of: secretRef, configMapRef, path, downwardAPI, folders, files, clusters, pullRequests, imageTag"
                                - rule: "!has(self.optional) || has(self.path)"
                                  message: optional needs path. For a Secret or ConfigMap, put it beside the name
                        required:
                          - crd
                    x-kubernetes-validations:
                      - rule: "(has(self.nunjucks) ? 1 : 0) + (has(self.helmTemplate) ? 1 : 0) + (has(self.kustomize) ? 1 : 0) + (has(self.ytt) ? 1 : 0) + (has(self.cue) ? 1 : 0) + (has(self.substitute) ? 1 : 0) + (has(self.cnab) ? 1 : 0) + (has(self.sops) ? 1 : 0) + (has(self.stack) ? 1 : 0) + (has(self.stackInstance) ? 1 : 0) == 1"
                        message: "set exactly one of: nunjucks, helmTemplate, kustomize, ytt, cue, substitute, cnab, sops, stack, stackInstance"
                overlays:
                  description: Kustomize patches for what the steps give. They are no templates.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      patch:
                        type: string
                        minLength: 1
                        maxLength: 262144
                        description: A strategic merge patch or a JSON patch, as text.
                      target:
                        description: "The objects to patch. Default: the one that the patch names."
                        type: object
                        properties:
                          group:
                            description: The API group.
                            type: string
                            maxLength: 1024
                          version:
                            description: The API version.
                            type: string
                            maxLength: 1024
                          kind:
                            description: The kind.
                            type: string
                            maxLength: 1024
                          name:
                            description: The name, as a regular expression.
                            type: string
                            maxLength: 1024
                          namespace:
                            description: The namespace.
                            type: string
                            maxLength: 1024
                          labelSelector:
                            description: A selector over labels.
                            type: string
                            maxLength: 1024
                          annotationSelector:
                            description: A selector over annotations.
                            type: string
                            maxLength: 1024
                    required:
                      - patch
                deploy:
                  description: How to deploy. Exactly one entry.
                  minItems: 1
                  maxItems: 1
                  type: array
                  items:
                    type: object
                    properties:
                      apply:
                        description: Deploy by server-side apply.
                        type: object
                        properties:
                          prune:
                            description: "Delete what left the source, once the apply has succeeded. False also keeps everything at teardown. Default: true."
                            type: boolean
                          pruneWhenHealthy:
                            description: "Prune only after the new objects are healthy. Default: false."
                            type: boolean
                          pruneLimit:
                            description: "Removing more child Apps than this number or percentage waits for approval. A percentage lets 3 go. Default: 20%."
                            minimum: 0
                            maxLength: 4
                            pattern: ^(100|[1-9]?[0-9])%$
                            x-kubernetes-int-or-string: true
                          adopt:
                            description: "Also take objects that carry the marks of Helm, Flux, Argo CD or kapp. Default: false."
                            type: boolean
                          allowEmpty:
                            description: "Accept a render with no objects. Default: false."
                            type: boolean
                          wait:
                            description: "Succeed only once the objects are healthy. Default: true."
                            type: boolean
                          timeout:
                            description: "How long a deploy may wait before it counts as failed. Default: 5m."
                            type: string
                            maxLength: 32
                            pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                            x-kubernetes-validations:
                              - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                                message: must be between 1s and 168h
                          drift:
                            description: "What to do when someone else changes or deletes a deployed object. Default: correct."
                            type: string
                            enum:
                              - correct
                              - report
                              - ignore
                          ignoreFields:
                            description: Fields set at creation, then left to others.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                kind:
                                  description: "Only objects of this kind. Default: every kind."
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                name:
                                  description: "Only objects of this name. Default: every name."
                                  type: string
                                  maxLength: 253
                                paths:
                                  minItems: 1
                                  maxItems: 64
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 1024
                                    pattern: ^\/.+
                                  description: JSON pointers, such as /spec/replicas.
                              required:
                                - paths
                          healthChecks:
                            description: Health rules that replace the built-in ones.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: The API version of the objects to check. Only its group counts.
                                kind:
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                  description: The kind of the objects to check.
                                ready:
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                  description: "CEL over the live object, self: true when it is healthy."
                                failed:
                                  description: "CEL over self: true when it has failed. Checked first."
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                              required:
                                - apiVersion
                                - kind
                                - ready
                          rollbackOnFailure:
                            description: "Return to the last deploy that succeeded when a new one fails. Default: false."
                            type: boolean
                          confine:
                            description: Keep objects and Helm's lookup in defaultNamespace, and take over no object that exists.
                            type: object
                            properties:
                              clusterKinds:
                                description: The cluster-scoped kinds that it may deploy, as Kind or Kind.group.
                                maxItems: 64
                                type: array
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                          intoNs:
                            description: Move every namespaced object into this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          mapNs:
                            description: Move namespaced objects by from=to. Every namespace in use must be listed.
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 127
                              pattern: ^[a-z0-9-]+=[a-z0-9-]+$
                      kapp:
                        description: Another spelling of apply.
                        type: object
                        properties:
                          prune:
                            description: "Delete what left the source, once the apply has succeeded. False also keeps everything at teardown. Default: true."
                            type: boolean
                          pruneWhenHealthy:
                            description: "Prune only after the new objects are healthy. Default: false."
                            type: boolean
                          pruneLimit:
                            description: "Removing more child Apps than this number or percentage waits for approval. A percentage lets 3 go. Default: 20%."
                            minimum: 0
                            maxLength: 4
                            pattern: ^(100|[1-9]?[0-9])%$
                            x-kubernetes-int-or-string: true
                          adopt:
                            description: "Also take objects that carry the marks of Helm, Flux, Argo CD or kapp. Default: false."
                            type: boolean
                          allowEmpty:
                            description: "Accept a render with no objects. Default: false."
                            type: boolean
                          wait:
                            description: "Succeed only once the objects are healthy. Default: true."
                            type: boolean
                          timeout:
                            description: "How long a deploy may wait before it counts as failed. Default: 5m."
                            type: string
                            maxLength: 32
                            pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                            x-kubernetes-validations:
                              - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                                message: must be between 1s and 168h
                          drift:
                            description: "What to do when someone else changes or deletes a deployed object. Default: correct."
                            type: string
                            enum:
                              - correct
                              - report
                              - ignore
                          ignoreFields:
                            description: Fields set at creation, then left to others.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                kind:
                                  description: "Only objects of this kind. Default: every kind."
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                name:
                                  description: "Only objects of this name. Default: every name."
                                  type: string
                                  maxLength: 253
                                paths:
                                  minItems: 1
                                  maxItems: 64
                                  type: array
                                  items:
                                    type: string
                                    maxLength: 1024
                                    pattern: ^\/.+
                                  description: JSON pointers, such as /spec/replicas.
                              required:
                                - paths
                          healthChecks:
                            description: Health rules that replace the built-in ones.
                            maxItems: 64
                            type: array
                            items:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                                  description: The API version of the objects to check. Only its group counts.
                                kind:
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                  description: The kind of the objects to check.
                                ready:
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                  description: "CEL over the live object, self: true when it is healthy."
                                failed:
                                  description: "CEL over self: true when it has failed. Checked first."
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                              required:
                                - apiVersion
                                - kind
                                - ready
                          rollbackOnFailure:
                            description: "Return to the last deploy that succeeded when a new one fails. Default: false."
                            type: boolean
                          confine:
                            description: Keep objects and Helm's lookup in defaultNamespace, and take over no object that exists.
                            type: object
                            properties:
                              clusterKinds:
                                description: The cluster-scoped kinds that it may deploy, as Kind or Kind.group.
                                maxItems: 64
                                type: array
                                items:
                                  type: string
                                  minLength: 1
                                  maxLength: 317
                          intoNs:
                            description: Move every namespaced object into this namespace.
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          mapNs:
                            description: Move namespaced objects by from=to. Every namespace in use must be listed.
                            maxItems: 64
                            type: array
                            items:
                              type: string
                              maxLength: 127
                              pattern: ^[a-z0-9-]+=[a-z0-9-]+$
                    x-kubernetes-validations:
                      - rule: "(has(self.apply) ? 1 : 0) + (has(self.kapp) ? 1 : 0) == 1"
                        message: "set exactly one of: apply, kapp"
                dependsOn:
                  description: Apps that must be Ready before this one deploys.
                  maxItems: 64
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        description: The name of the App.
                      namespace:
                        description: "Its namespace. Default: this App's."
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    required:
                      - name
                windows:
                  description: "When a deploy may start. Default: at any time."
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        enum:
                          - allow
                          - deny
                        description: Whether a deploy may start in it. A deny window wins.
                      cron:
                        type: string
                        maxLength: 128
                        x-kubernetes-validations:
                          - rule: self.matches('^[^ ]+( +[^ ]+){4}$')
                            message: "must have five fields: minute, hour, day of month, month and day of week"
                          - rule: self.matches('^[^ ]+ +[^ ]+ +[*?] | [*?]$')
                            message: restrict the day of month or the day of week, not both
                        description: The minutes that belong to it, as a cron pattern of five fields.
                      timeZone:
                        description: "An IANA time zone, such as Europe/Berlin. Default: UTC."
                        type: string
                        minLength: 1
                        maxLength: 64
                    required:
                      - kind
                      - cron
                approval:
                  description: "With manual, each change waits for towline approve. Default: auto."
                  type: string
                  enum:
                    - auto
                    - manual
                promotion:
                  description: Whose revisions the App deploys, and when it has verified one itself.
                  type: object
                  properties:
                    from:
                      description: Deploy the newest revision that these Apps have verified, whatever the head of the branch is.
                      maxItems: 256
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: The name of the App.
                          namespace:
                            description: "Its namespace. Default: this App's."
                            type: string
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          cluster:
                            description: "The cluster that holds the App. Default: this App's."
                            type: object
                            properties:
                              kubeconfigSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    description: Its name, in the App's namespace.
                                  key:
                                    description: "The key that holds the kubeconfig. Default: value."
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                required:
                                  - name
                                description: A Secret with a kubeconfig whose credentials are inline, unless there is a provider.
                              provider:
                                description: Sign in to this cloud's cluster as the App's service account.
                                type: string
                                enum:
                                  - aws
                                  - gcp
                                  - azure
                              name:
                                description: "With provider, the cluster's name in EKS, or its full name in GKE. Default: from the kubeconfig."
                                type: string
                                minLength: 1
                                maxLength: 512
                              namespace:
                                description: "For objects that name no namespace. Default: the kubeconfig's."
                                type: string
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            required:
                              - kubeconfigSecretRef
                            x-kubernetes-validations:
                              - rule: "!has(self.name) || has(self.provider)"
                                message: name needs provider
                        required:
                          - name
                    soak:
                      description: "The App has verified a revision once it has been Ready on it, without a break, for so long. Default: 0s."
                      type: string
                      maxLength: 32
                      pattern: ^([0-9]+(\.[0-9]+)?(ns|us|µs|ms|s|m|h))+$
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('0s') && duration(self) <= duration('168h')
                          message: must be between 0s and 168h
                    plan:
                      description: The agent runs this plan after each deploy. It must also succeed, within the deploy's timeout.
                      type: string
                      minLength: 1
                      maxLength: 63
                descriptor:
                  description: What the App is, for people and dashboards.
                  type: object
                  properties:
                    type:
                      description: What kind of application it is, such as WordPress.
                      type: string
                      maxLength: 1024
                    version:
                      description: Its own version.
                      type: string
                      maxLength: 1024
                    description:
                      description: What it is, in a sentence.
                      type: string
                      maxLength: 1024
                    maintainers:
                      description: Who maintains its source.
                      maxItems: 32
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            description: A person or team.
                            type: string
                            maxLength: 1024
                          email:
                            description: Their address.
                            type: string
                            maxLength: 1024
                          url:
                            description: Their page.
                            type: string
                            maxLength: 1024
                    owners:
                      description: Who runs this installation.
                      maxItems: 32
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            description: A person or team.
                            type: string
                            maxLength: 1024
                          email:
                            description: Their address.
                            type: string
                            maxLength: 1024
                          url:
                            description: Their page.
                            type: string
                            maxLength: 1024
                    keywords:
                      description: Words to find it by.
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        maxLength: 253
                    links:
                      description: Dashboards, runbooks and the like.
                      maxItems: 32
                      type: array
                      items:
                        type: object
                        properties:
                          description:
                            description: What is there.
                            type: string
                            maxLength: 1024
                          url:
                            description: Where it is.
                            type: string
                            maxLength: 1024
                    notes:
                      description: What its users should know, as plain text.
                      type: string
                      maxLength: 16384
                notifications:
                  description: Whom to tell of failures, recoveries and new revisions.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        enum:
                          - webhook
                          - slack
                          - teams
                          - alertmanager
                          - github
                          - gitlab
                          - gitea
                        description: A signed webhook, Slack, Teams, an alert, or commit statuses.
                      secretRef:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            description: Its name, in the App's namespace.
                        required:
                          - name
                        description: A Secret with address, token or a GitHub App's keys, and perhaps ca.crt.
                      events:
                        description: "What to tell of. Default: all."
                        minItems: 1
                        maxItems: 5
                        type: array
                        items:
                          type: string
                          enum:
                            - failure
                            - recovery
                            - revision
                            - pending
                            - rollback
                      children:
                        description: If true, also tells of the Apps that this App deploys.
                        type: boolean
                    required:
                      - type
                      - secretRef
              required:
                - fetch
              x-kubernetes-validations:
                - rule: has(self.serviceAccountName) || has(self.cluster)
                  message: set serviceAccountName or cluster
                - rule: has(self.serviceAccountName) || !has(self.cluster) || !has(self.cluster.provider)
                  message: cluster.provider needs serviceAccountName
              description: What to deploy, from where, and as whom.
            status:
              type: object
              properties:
                observedGeneration:
                  description: The generation of the App that this status tells of.
                  type: integer
                conditions:
                  description: One condition for the phase, Ready, and Stalled while the same inputs would fail again.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: One of Reconciling, ReconcileSucceeded, ReconcileFailed, Deleting, DeleteFailed, Ready, Stalled.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, as one CamelCase word.
                      message:
                        type: string
                        description: The cause, for people.
                      observedGeneration:
                        type: integer
                        description: The generation of the App that this tells of.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - observedGeneration
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                friendlyDescription:
                  description: The state in one line.
                  type: string
                usefulErrorMessage:
                  description: The stage, the file and line or object, and the cause.
                  type: string
                attemptedRevision:
                  description: The newest revision that was tried.
                  type: string
                attemptedCommit:
                  description: Its commit in the first git source.
                  type: object
                  properties:
                    author:
                      type: string
                      description: The name of the commit's author.
                    subject:
                      type: string
                      description: The first line of its message.
                  required:
                    - author
                    - subject
                appliedRevision:
                  description: The newest revision that was deployed with success.
                  type: string
                appliedCommit:
                  description: Its commit in the first git source.
                  type: object
                  properties:
                    author:
                      type: string
                      description: The name of the commit's author.
                    subject:
                      type: string
                      description: The first line of its message.
                  required:
                    - author
                    - subject
                appliedDigest:
                  description: Identifies the files, values and spec behind appliedRevision.
                  type: string
                componentsReady:
                  description: How many of the objects are healthy, such as 3/4.
                  type: string
                components:
                  description: Up to 50 of the objects, the unhealthy first.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        description: The API version of the object.
                      kind:
                        type: string
                        description: The kind of the object.
                      namespace:
                        description: Its namespace, if it has one.
                        type: string
                      name:
                        type: string
                        description: Its name.
                      health:
                        type: string
                        enum:
                          - Healthy
                          - Progressing
                          - Failed
                          - Missing
                        description: The health of the live object.
                      message:
                        description: Why it is not healthy.
                        type: string
                    required:
                      - apiVersion
                      - kind
                      - name
                      - health
                drifted:
                  description: Up to 20 objects that differ from the source and were left so.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        description: The API version of the object.
                      kind:
                        type: string
                        description: The kind of the object.
                      namespace:
                        description: Its namespace, if it has one.
                        type: string
                      name:
                        type: string
                        description: Its name.
                      message:
                        type: string
                        description: What happened to it, and why.
                    required:
                      - apiVersion
                      - kind
                      - name
                      - message
                deferred:
                  description: Up to 20 objects that left the source, and whose delete waits.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        description: The API version of the object.
                      kind:
                        type: string
                        description: The kind of the object.
                      namespace:
                        description: Its namespace, if it has one.
                        type: string
                      name:
                        type: string
                        description: Its name.
                      message:
                        type: string
                        description: What happened to it, and why.
                    required:
                      - apiVersion
                      - kind
                      - name
                      - message
                kept:
                  description: The last 20 objects that were released instead of deleted.
                  type: array
                  items:
                    type: object
                    properties:
                      apiVersion:
                        type: string
                        description: The API version of the object.
                      kind:
                        type: string
                        description: The kind of the object.
                      namespace:
                        description: Its namespace, if it has one.
                        type: string
                      name:
                        type: string
                        description: Its name.
                      message:
                        type: string
                        description: What happened to it, and why.
                    required:
                      - apiVersion
                      - kind
                      - name
                      - message
                skippedFiles:
                  description: Up to 20 files that hold no Kubernetes object.
                  type: array
                  items:
                    type: string
                helmReleases:
                  description: Up to 20 Helm releases that the App has taken over.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        description: The name of the release.
                      namespace:
                        type: string
                        description: The namespace of the release.
                      record:
                        type: string
                        enum:
                          - Active
                          - Retired
                          - NotFound
                        description: Whether Helm can still act on the release. Never uninstall it while Helm's record is Active.
                      message:
                        type: string
                        description: Why the record is still active, or where it is now.
                    required:
                      - name
                      - namespace
                      - record
                      - message
                plans:
                  description: The names of up to 50 of the plans that can be run.
                  type: array
                  items:
                    type: string
                plan:
                  description: The plan that was last asked for.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The name of the plan.
                    id:
                      type: string
                      description: The value of the annotation towline.dev/run that asked for it.
                    state:
                      type: string
                      enum:
                        - Pending
                        - Running
                        - Succeeded
                        - Failed
                      description: How far it is.
                    message:
                      description: Why it failed, or what it waits for.
                      type: string
                    steps:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            description: The API version of the object.
                          kind:
                            type: string
                            description: The kind of the object.
                          namespace:
                            description: Its namespace, if it has one.
                            type: string
                          name:
                            type: string
                            description: Its name.
                          state:
                            type: string
                            enum:
                              - Pending
                              - Running
                              - Succeeded
                              - Failed
                            description: How far it is.
                          message:
                            description: What it waits for.
                            type: string
                        required:
                          - apiVersion
                          - kind
                          - name
                          - state
                      description: Up to 50 of its objects, in order.
                  required:
                    - name
                    - id
                    - state
                    - steps
                pending:
                  description: The change that waits for approval, a window or the end of a soak.
                  type: object
                  properties:
                    id:
                      type: string
                      description: Identifies its files, values and spec. The annotation towline.dev/approve takes this.
                    revision:
                      type: string
                      description: The revision that waits.
                    commit:
                      description: Its commit in the first git source.
                      type: object
                      properties:
                        author:
                          type: string
                          description: The name of the commit's author.
                        subject:
                          type: string
                          description: The first line of its message.
                      required:
                        - author
                        - subject
                    images:
                      description: The images that imageTag chose, with tag and digest.
                      type: array
                      items:
                        type: string
                    causes:
                      description: What has changed since the last release.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            enum:
                              - Install
                              - Commit
                              - Chart
                              - Artifact
                              - Image
                              - Generator
                              - Secret
                              - ConfigMap
                              - Spec
                              - Parent
                              - Definition
                              - Instance
                              - Promotion
                              - PromotionByHand
                              - Approval
                              - Sync
                              - ForcedSync
                              - Resume
                              - Rollback
                              - RollbackOnFailure
                            description: What changed, or what was asked for.
                          name:
                            description: Which one, such as the Secret, the image or the parent.
                            type: string
                          revision:
                            description: The new revision, or the one behind a parent's or an undone deploy.
                            type: string
                          commit:
                            description: The commit of that revision.
                            type: object
                            properties:
                              author:
                                type: string
                                description: The name of the commit's author.
                              subject:
                                type: string
                                description: The first line of its message.
                            required:
                              - author
                              - subject
                          ancestor:
                            description: The App above the parent whose revision that is.
                            type: string
                          user:
                            description: Who sent the request, as the client stated it. The audit log is the proof.
                            type: string
                          manager:
                            description: The field manager that wrote the spec or the request.
                            type: string
                        required:
                          - kind
                    reason:
                      type: string
                      enum:
                        - AwaitingApproval
                        - OutsideWindow
                        - Soaking
                      description: The first gate that it has to pass.
                    nextWindow:
                      description: "While the windows are closed: when the next one opens, if within a year."
                      type: string
                      format: date-time
                    summary:
                      type: string
                      description: How many objects it adds, changes and removes.
                    changes:
                      type: array
                      items:
                        type: object
                        properties:
                          apiVersion:
                            type: string
                            description: The API version of the object.
                          kind:
                            type: string
                            description: The kind of the object.
                          namespace:
                            description: Its namespace, if it has one.
                            type: string
                          name:
                            type: string
                            description: Its name.
                          action:
                            type: string
                            enum:
                              - Add
                              - Change
                              - Remove
                            description: What the new render does to it.
                          message:
                            description: The fields that change.
                            type: string
                        required:
                          - apiVersion
                          - kind
                          - name
                          - action
                      description: Up to 50 of those objects.
                  required:
                    - id
                    - revision
                    - reason
                    - summary
                    - changes
                hold:
                  description: The rollback that the App is held at.
                  type: object
                  properties:
                    reason:
                      type: string
                      enum:
                        - Rollback
                        - RollbackOnFailure
                      description: Whether a person or a failure brought it about.
                    number:
                      type: integer
                      description: The rollback's own number in history.
                    rollbackTo:
                      type: integer
                      description: The number of the deploy that it returned to.
                    revision:
                      type: string
                      description: The revision that the App is held at.
                    heldBack:
                      type: string
                      description: The revision that is not deployed meanwhile.
                    heldBackCommit:
                      description: Its commit in the first git source.
                      type: object
                      properties:
                        author:
                          type: string
                          description: The name of the commit's author.
                        subject:
                          type: string
                          description: The first line of its message.
                      required:
                        - author
                        - subject
                    images:
                      description: The images from imageTag that are held back with it.
                      type: array
                      items:
                        type: string
                    since:
                      type: string
                      format: date-time
                      description: When the rollback began.
                  required:
                    - reason
                    - number
                    - rollbackTo
                    - revision
                    - heldBack
                    - since
                generated:
                  description: What each generator in valuesFrom last found.
                  type: array
                  items:
                    type: object
                    properties:
                      targetPath:
                        type: string
                        description: The value that the entry sets.
                      kind:
                        type: string
                        description: The kind of entry, such as folders.
                      query:
                        type: string
                        description: What it looks for.
                      count:
                        type: integer
                        description: How many it has found.
                      items:
                        type: array
                        items:
                          type: string
                        description: Up to 20 of those.
                    required:
                      - targetPath
                      - kind
                      - query
                      - count
                      - items
                verified:
                  description: The newest revision that the App has verified, for the next stage to deploy.
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The revision of the sources.
                    images:
                      description: The images that imageTag chose, with tag and digest.
                      type: array
                      items:
                        type: string
                    sources:
                      type: array
                      items:
                        type: object
                        properties:
                          source:
                            type: string
                            description: A digest of where the source is. Apps with a common source have the same one.
                          revision:
                            type: string
                            description: The revision of that source.
                          refs:
                            description: For git, the branch or tag that gave it, and HEAD for the default branch.
                            type: array
                            items:
                              type: string
                          seen:
                            type: number
                            description: A time at which it was the newest, in milliseconds since 1970. This orders revisions.
                        required:
                          - source
                          - revision
                          - seen
                      description: The same for each git, image and chart source, and each imageTag.
                    number:
                      type: integer
                      description: The deploy that earned the verdict.
                    time:
                      type: string
                      format: date-time
                      description: When it did.
                  required:
                    - revision
                    - sources
                    - number
                    - time
                verification:
                  description: "With a soak or a plan: how far the deployed revision is."
                  type: object
                  properties:
                    revision:
                      type: string
                      description: The revision that is deployed and not verified.
                    images:
                      description: The images that imageTag chose, with tag and digest.
                      type: array
                      items:
                        type: string
                    state:
                      type: string
                      enum:
                        - Soaking
                        - AwaitingPlan
                        - Failed
                      description: Whether it is on its way to being verified.
                    until:
                      description: When the soak ends, or the plan times out.
                      type: string
                      format: date-time
                    message:
                      type: string
                      description: The state, for people.
                  required:
                    - revision
                    - state
                    - message
                failedRevisions:
                  description: The last 20 revisions that the App failed on or rolled back.
                  type: array
                  items:
                    type: string
                promotion:
                  description: "With promotion.from: what the App waits for."
                  type: object
                  properties:
                    message:
                      description: What the App waits for, if anything.
                      type: string
                    from:
                      description: Up to 20 of the Apps in promotion.from, the awaited first.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            description: The name of the App.
                          namespace:
                            type: string
                            description: Its namespace.
                          cluster:
                            description: If it is in another cluster, the Secret with that cluster's kubeconfig.
                            type: string
                          uid:
                            description: Its UID, if it is in another cluster and may follow this App. This shows a cycle.
                            type: string
                          verified:
                            description: The revision of the common sources that it has verified.
                            type: string
                          verification:
                            description: "For an App in this App's namespace: what is on its way there."
                            type: object
                            properties:
                              revision:
                                type: string
                                description: The revision that is deployed and not verified.
                              images:
                                description: The images that imageTag chose, with tag and digest.
                                type: array
                                items:
                                  type: string
                              state:
                                type: string
                                enum:
                                  - Soaking
                                  - AwaitingPlan
                                  - Failed
                                description: Whether it is on its way to being verified.
                              until:
                                description: When the soak ends, or the plan times out.
                                type: string
                                format: date-time
                              message:
                                type: string
                                description: The state, for people.
                            required:
                              - revision
                              - state
                              - message
                          problem:
                            description: Why its verdict cannot be read or used.
                            type: string
                        required:
                          - name
                          - namespace
                    pins:
                      description: The revisions that are fetched in place of the newest.
                      type: array
                      items:
                        type: object
                        properties:
                          field:
                            type: string
                            description: The field of the App that names the source.
                          revision:
                            type: string
                            description: A commit, TAG@DIGEST, a digest, or the version of a chart.
                          refs:
                            description: For git, the branch or tag that gave the commit.
                            type: array
                            items:
                              type: string
                        required:
                          - field
                          - revision
                    refusal:
                      description: Why the request in requests.promote was not carried out.
                      type: string
                requests:
                  description: The steering requests that this status answers.
                  type: object
                  properties:
                    sync:
                      description: The last value of the annotation towline.dev/sync that the agent acted on.
                      type: string
                    approve:
                      description: The last value of the annotation towline.dev/approve that the agent acted on.
                      type: string
                    rollback:
                      description: The last value of the annotation towline.dev/rollback that the agent acted on.
                      type: string
                    resume:
                      description: The last value of the annotation towline.dev/resume that the agent acted on.
                      type: string
                    promote:
                      description: The last value of the annotation towline.dev/promote that the agent acted on.
                      type: string
                    refusal:
                      description: Why that rollback was not carried out.
                      type: string
                history:
                  description: The last 10 results of deploys, the newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      number:
                        description: The deploy that this is a result of. It names the stored render. Absent if nothing was applied.
                        type: integer
                      rollbackTo:
                        description: For a rollback, the number of the deploy that it returned to.
                        type: integer
                      revision:
                        type: string
                        description: The revision that was deployed.
                      commit:
                        description: Its commit in the first git source.
                        type: object
                        properties:
                          author:
                            type: string
                            description: The name of the commit's author.
                          subject:
                            type: string
                            description: The first line of its message.
                        required:
                          - author
                          - subject
                      images:
                        description: The images that imageTag chose, with tag and digest.
                        type: array
                        items:
                          type: string
                      promotedByHand:
                        description: towline promote let the revision through, verified or not.
                        type: boolean
                      causes:
                        description: Why the deploy or the failed render began. A cause that is not known is left out.
                        type: array
                        items:
                          type: object
                          properties:
                            kind:
                              type: string
                              enum:
                                - Install
                                - Commit
                                - Chart
                                - Artifact
                                - Image
                                - Generator
                                - Secret
                                - ConfigMap
                                - Spec
                                - Parent
                                - Definition
                                - Instance
                                - Promotion
                                - PromotionByHand
                                - Approval
                                - Sync
                                - ForcedSync
                                - Resume
                                - Rollback
                                - RollbackOnFailure
                              description: What changed, or what was asked for.
                            name:
                              description: Which one, such as the Secret, the image or the parent.
                              type: string
                            revision:
                              description: The new revision, or the one behind a parent's or an undone deploy.
                              type: string
                            commit:
                              description: The commit of that revision.
                              type: object
                              properties:
                                author:
                                  type: string
                                  description: The name of the commit's author.
                                subject:
                                  type: string
                                  description: The first line of its message.
                              required:
                                - author
                                - subject
                            ancestor:
                              description: The App above the parent whose revision that is.
                              type: string
                            user:
                              description: Who sent the request, as the client stated it. The audit log is the proof.
                              type: string
                            manager:
                              description: The field manager that wrote the spec or the request.
                              type: string
                          required:
                            - kind
                      generation:
                        type: integer
                        description: The generation of the App that was deployed.
                      result:
                        type: string
                        enum:
                          - Succeeded
                          - Failed
                        description: How the deploy ended.
                      reason:
                        description: Why it failed.
                        type: string
                      time:
                        type: string
                        format: date-time
                        description: When it ended.
                    required:
                      - revision
                      - generation
                      - result
                      - time
              description: What the agent last saw and did.
          required:
            - spec
          description: An App keeps a set of Kubernetes objects equal to what its sources describe.
