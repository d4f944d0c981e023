// These tests share the agent of rig.ts, and so must run as one file.
import './absence.ts';
import './approvals.ts';
import './charts.ts';
import './deletes.ts';
import './deploys.ts';
import './images.ts';
import './jobs.ts';
import './promotions.ts';
import './restores.ts';
import './soaks.ts';
