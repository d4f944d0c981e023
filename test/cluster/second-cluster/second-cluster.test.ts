// These tests take turns on the control plane of rig.ts, which is costly to start, and so must run as one file.
import './api-service.ts';
import './health.ts';
import './helm-takeover.ts';
import './migrate.ts';
import './outages.ts';
import './promotion.ts';
import './remote.ts';
import './uninstall.ts';
