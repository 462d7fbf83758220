# For Prometheus's rule_files, with the node scraped as the job "dicomnode".
groups:
  - name: dicomnode
    rules:
      - alert: DicomnodeDown
        expr: up{job="dicomnode"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "The node does not answer. The PACS cannot send to it."}
      - alert: DicomnodeNotReady
        expr: dicomnode_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The node cannot analyse. Its status page says why."}
      - alert: DicomnodeResultsInWrongChart
        expr: dicomnode_jobs{state="misfiled"} > 0
        labels: {severity: critical}
        annotations: {summary: "Results carry patient details that were since corrected. Run: dicomnode jobs --state misfiled"}
      - alert: DicomnodeTurningImagesAway
        expr: increase(dicomnode_events_total{event="turned-away"}[10m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The node cannot write to its disk, and refuses new images."}
      - alert: DicomnodeJobsFailed
        expr: dicomnode_jobs{state="failed"} > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Some images have no results. Run: dicomnode jobs --state failed"}
      - alert: DicomnodePeerDown
        expr: dicomnode_peer_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.peer }} cannot be reached. Its results are waiting."}
      - alert: DicomnodeBacklog
        expr: dicomnode_oldest_job_seconds > 1800
        labels: {severity: warning}
        annotations: {summary: "An image has waited for more than 30 minutes."}
      - alert: DicomnodeDiskLow
        expr: dicomnode_disk_free_bytes < 5e9
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Less than 5 GB are free. Make room, or shorten node.keep_days."}
      - alert: DicomnodeWorkersDying
        expr: increase(dicomnode_events_total{event="worker-died"}[1h]) > 3
        labels: {severity: warning}
        annotations: {summary: "Workers keep dying. Check the machine's memory."}
      - alert: DicomnodeCallersRejected
        expr: increase(dicomnode_events_total{event="rejected"}[15m]) > 10
        labels: {severity: warning}
        annotations: {summary: "Callers are being turned down. The audit trail has their addresses."}
