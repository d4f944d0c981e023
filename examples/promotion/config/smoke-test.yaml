apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
  annotations:
    # A deploy leaves this Job out. It runs for an App that names the plan in promotion.plan, and for towline run.
    towline.dev/plan: smoke-test
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: get
          image: busybox:1.37
          command: [wget, -q, -O, /dev/null, "http://web/"]
