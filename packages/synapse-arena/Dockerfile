# From the repository's root:
#   docker build -f packages/synapse-arena/Dockerfile -t synapse-arena .
#   docker run -p 127.0.0.1:8000:8000 synapse-arena
FROM python:3.13-slim
COPY constraints.txt /src/
COPY packages/synapse-core /src/synapse-core
COPY packages/synapse-arena /src/synapse-arena
RUN pip install --no-cache-dir -c /src/constraints.txt /src/synapse-core "/src/synapse-arena[serve]"
USER nobody
EXPOSE 8000
CMD ["synapse", "arena", "serve", "--host", "0.0.0.0"]
