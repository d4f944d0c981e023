import { asFailure } from '../../api/failure.ts';
import type { SourceFile } from '../../api/files.ts';
import { serve } from '../../host/worker-thread.ts';
import type { CosignCheck } from '../cosign/check/check.ts';
import type { SignatureCheck } from '../git/signature/check.ts';
import type { KeyDerivation } from '../git/ssh/bcrypt.ts';

/** Each handler loads only its own libraries. */
export const HANDLERS = {
  readIndex: async (file: string) => (await import('../helm/read-index.ts')).readIndex(file),
  checkSignatures: async (check: SignatureCheck) => (await import('../git/signature/check.ts')).checkSignatures(check),
  checkCosign: async (check: CosignCheck) => (await import('../cosign/check/check.ts')).checkCosign(check),
  deriveKey: async (input: KeyDerivation) => (await import('../git/ssh/bcrypt.ts')).deriveKey(input),
  parseContents: async (files: SourceFile[]) => (await import('../generators/contents.ts')).parseContents(files),
};

serve(HANDLERS, (error) => asFailure(error, 'fetch'));
