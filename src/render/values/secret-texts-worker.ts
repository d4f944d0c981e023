import { asFailure } from '../../api/failure.ts';
import { serve } from '../../host/worker-thread.ts';
import { secretTextsOf } from './secret-texts.ts';

export const HANDLERS = { read: async (data: ReadonlyMap<string, Uint8Array>) => secretTextsOf(data) };
serve(HANDLERS, (error) => asFailure(error, 'values'));
