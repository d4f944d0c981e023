# test/release/image.test.ts replays these steps without Docker, so keep to the instructions that are used here.
# Each digest is that of an index with linux/amd64 and linux/arm64. Dependabot keeps them current.
FROM node:24.22.3-slim@sha256:dc26ae92c9fb15cf6b1d63e20f0944b2efe0f115b20e00be48fb23fceb061c54 AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# The pod may run as any user, whatever the umask of the checkout was.
RUN npm run build && node scripts/assemble-image.js image && chmod -R a+rX image

FROM mambaorg/micromamba:2.9.0@sha256:b62ed0c54940e3c801642d72ba7d2462f06356c378eba92d603d39f2ce5e4a0d AS tools
USER root
WORKDIR /tools
RUN micromamba create --yes --prefix ./env --override-channels --channel conda-forge kubernetes-helm=4.2.0 kustomize=5.8.1 cue=0.16.1

FROM node:24.22.3-slim@sha256:dc26ae92c9fb15cf6b1d63e20f0944b2efe0f115b20e00be48fb23fceb061c54
COPY --from=tools /tools/env/bin/helm /tools/env/bin/kustomize /tools/env/bin/cue /usr/local/bin/
WORKDIR /opt/towline
COPY --from=build /build/image .
# A number, since Kubernetes cannot tell from a name that a user is not root.
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["node", "/opt/towline/dist/cli/main.js"]
CMD ["agent", "--listen", ":8080"]
