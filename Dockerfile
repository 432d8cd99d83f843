# The full image has the compiler that better-sqlite3 needs where it finds no prebuilt binary.
FROM node:22.22.0-bookworm AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY scripts ./scripts
RUN npm ci --include=dev --ignore-scripts && npm rebuild better-sqlite3
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

# Not Alpine: Temporal's SDK needs glibc.
FROM node:22.22.0-bookworm-slim
# The SDK checks Temporal's certificate against the system's roots, which the slim image lacks.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN chmod +x /app/dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/braid

ENV NODE_ENV=production BRAID_HOST=0.0.0.0 BRAID_METRICS_HOST=0.0.0.0 BRAID_METRICS_PORT=9464
WORKDIR /workflows
# The image's "node" user, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 7400 9464
HEALTHCHECK --interval=10s --timeout=8s --start-period=30s --retries=3 \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.BRAID_METRICS_PORT}/health`).then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["braid"]
CMD ["api"]
