import type { KubeClient } from './client.ts';

/** Whom the API server takes the client for. */
export async function subjectOf(client: KubeClient): Promise<{ username: string; groups: string[] }> {
  const { status } = await client.request<{ status: { userInfo: { username: string; groups?: string[] } } }>({
    method: 'POST',
    path: '/apis/authentication.k8s.io/v1/selfsubjectreviews',
    body: { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' },
  });
  return { username: status.userInfo.username, groups: status.userInfo.groups ?? [] };
}
