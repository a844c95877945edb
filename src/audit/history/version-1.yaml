apiVersion: v1
kind: ConfigMap
metadata:
  name: weir-audit-history
data:
  history.json: '{"v":1,"since":"2026-03-01T08:00:00Z","runs":[{"id":"5f0c2a9d41b7e683","pod":"weir-6d5f8c7b9-x2k4q","started":"2026-03-01T08:00:00Z","until":"2026-03-01T10:00:00Z","saves":31,"stopped":true},{"id":"b81e77c0d2a94f15","pod":"weir-6d5f8c7b9-m7wzp","started":"2026-03-01T08:00:02Z","until":"2026-03-01T09:45:00Z","saves":28,"stopped":false}],"losses":[{"user":"system:serviceaccount:tools:sync","records":112,"until":"2026-03-01T08:30:00Z"}]}'
  records.jsonl: |
    {"v":1,"time":"2026-03-01T09:00:00.000000Z","uid":"7c1d0b52-3f6e-4a0c-9b1e-2d5a8e4f6c70","user":"ci","operation":"DELETE","group":"flink.apache.org","kind":"FlinkDeployment","namespace":"team-a","name":"analytics","dryRun":false,"verdict":"refused","rule":"blocked-delete","message":"blocked-delete: analytics still runs 1 session job"}
    {"v":1,"time":"2026-03-01T09:40:00.000000Z","uid":"e2a94c17-8b05-4d3f-a6c2-91f0d7b3e548","user":"system:serviceaccount:tools:restore","operation":"UPDATE","group":"flink.apache.org","kind":"FlinkDeployment","namespace":"team-b","name":"search","dryRun":false,"verdict":"warned","rule":"stale-status","message":"stale-status: this write lowers observedGeneration from 2 to 1","subresource":"status","sparedBy":"mode","count":40,"firstTime":"2026-03-01T09:01:00Z"}
