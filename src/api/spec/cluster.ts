import { z } from 'zod';
import { PROVIDERS } from '../cloud.ts';
import { namespaceName, objectName, withRules } from './fields.ts';

const fields = z.strictObject({
  kubeconfigSecretRef: z
    .strictObject({
      name: objectName.describe("Its name, in the App's namespace."),
      key: z.string().min(1).max(253).default('value').describe('The key that holds the kubeconfig.'),
    })
    .describe('A Secret with a kubeconfig whose credentials are inline, unless there is a provider.'),
  provider: z.enum(PROVIDERS).optional().describe("Sign in to this cloud's cluster as the App's service account."),
  name: z
    .string()
    .min(1)
    .max(512)
    .optional()
    .describe("With provider, the cluster's name in EKS, or its full name in GKE. Default: from the kubeconfig."),
  namespace: namespaceName.optional().describe("For objects that name no namespace. Default: the kubeconfig's."),
});

export const cluster = withRules(fields, {
  cel: '!has(self.name) || has(self.provider)',
  holds: ({ name, provider }) => name === undefined || provider !== undefined,
  message: 'name needs provider',
});
