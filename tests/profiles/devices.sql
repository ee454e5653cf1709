-- After solver.sql: a device with two kernels that overlap in one queue, transfers, a region and a pause.
INSERT INTO device (id, run, api, name, ordinal, busy_s, first_s, last_s) VALUES (1, 1, 'OpenCL', 'Test GPU', 0, 6, 1, 9);
INSERT INTO device_queue (id, device, process, name) VALUES (1, 1, 1, 'queue 0');
INSERT INTO device_work (id, run, device, kind, name, detail, call, count, timed, bytes, total_s, dispatch_s, energy_j)
VALUES (1, 1, 1, 'build', 'program 1', 'build', 'clBuildProgram', 1, 1, NULL, 0.5, NULL, NULL),
       (2, 1, 1, 'transfer', 'clEnqueueWriteBuffer', 'to_device', 'clEnqueueWriteBuffer', 1, 1, 2097152, 1, 0.25, NULL),
       (3, 1, 1, 'kernel', 'stencil', NULL, 'clEnqueueNDRangeKernel', 1, 1, NULL, 3, 0.25, 600),
       (4, 1, 1, 'kernel', 'reduce', NULL, 'clEnqueueNDRangeKernel', 1, 1, NULL, 2, 0, 200),
       (5, 1, 1, 'transfer', 'clEnqueueReadBuffer', 'from_device', 'clEnqueueReadBuffer', 1, 1, 1048576, 1, 0, NULL),
       (6, 1, NULL, 'region', 'iteration', NULL, NULL, 1, 1, NULL, 7, NULL, NULL),
       (7, 1, NULL, 'pause', 'garbage collection', NULL, NULL, 1, 1, NULL, 0.5, NULL, NULL);
INSERT INTO device_frame (id, run, parent, function) VALUES (1, 1, NULL, 1), (2, 1, 1, 3);
INSERT INTO device_caller (work, frame, samples, weight, weighted_s) VALUES (3, 2, 1, 1, 3), (4, 2, 1, 1, 2);
INSERT INTO device_event (work, queue, thread, frame, call_s, return_s, start_s, end_s, bytes, global_size, level)
VALUES (1, NULL, 1, NULL, NULL, NULL, 0, 0.5, NULL, NULL, 0), (2, 1, 1, NULL, 0.75, 0.8, 1, 2, 2097152, NULL, 0),
       (3, 1, 1, 2, 2.75, 2.85, 3, 6, NULL, '1024x768', 0), (4, 1, 1, 2, 2.9, 3, 5, 7, NULL, '1024', 0),
       (5, 1, 1, NULL, 7.5, 9, 8, 9, 1048576, NULL, 0), (6, NULL, 1, NULL, NULL, NULL, 2, 9, NULL, NULL, 0),
       (7, NULL, 1, NULL, NULL, NULL, 9.25, 9.75, NULL, NULL, 0);
INSERT INTO device_buffer (run, name, bytes, allocated_s, freed_s, uploads, upload_bytes, downloads, download_bytes)
VALUES (1, 'buffer 1', 2097152, 0.5, 7, 1, 2097152, 0, 0), (1, 'buffer 2', 1048576, 2, NULL, 0, 0, 1, 1048576);
INSERT INTO advice (run, kind, subject, occurrences, saving_s, evidence, remedy)
VALUES (1, 'fusion', 'stencil, reduce', 1, 0.25, 'They always run together.', 'Fuse them.');
