FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/apps/cli/main.js \
  && ln -s /app/dist/apps/cli/main.js /usr/local/bin/rollcall \
  && install -d -o node -g node -m 700 /data
ENV NODE_ENV=production ROLLCALL_HOST=:: ROLLCALL_DATA_DIR=/data
# The user node, by number: Kubernetes cannot tell that a name is not root.
USER 1000:1000
EXPOSE 7480 7443
ENTRYPOINT ["rollcall"]
CMD ["serve"]
