FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY scripts/bundle.js scripts/
COPY proto proto
COPY src src
RUN npm run build && npm prune --omit=dev --omit=optional --ignore-scripts
RUN chmod +x dist/cli/main.js && mkdir bin && ln -s ../dist/cli/main.js bin/hetzner-autoscaler

# The program writes no file, so this runs with a read-only file system.
FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production PATH=/app/bin:$PATH
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/bin bin
COPY package.json LICENSE ./
COPY proto proto
COPY examples examples
# A number, since Kubernetes cannot tell that a name is not root.
USER 1000:1000
EXPOSE 8086 8087 8088
ENTRYPOINT ["hetzner-autoscaler"]
CMD ["--help"]
