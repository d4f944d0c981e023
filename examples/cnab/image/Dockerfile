FROM busybox:1.37
COPY run /cnab/app/run
USER 65532
CMD ["/cnab/app/run"]
