-- After the others: every name tries to be more than text. It ends in an escape sequence and a byte that is not UTF-8.
CREATE TEMP TABLE nasty AS
SELECT '</script><img src=x onerror="window.ran=1"><!--''"; a,b' || char(10) || 'fn=(1) x' || char(27) || '[31m' || CAST(x'ff' AS TEXT) AS text;
UPDATE function SET name = '=' || name || (SELECT text FROM nasty);
UPDATE module SET name = name || (SELECT text FROM nasty), path = path || (SELECT text FROM nasty);
UPDATE run SET command = (SELECT text FROM nasty), host = (SELECT text FROM nasty);
UPDATE process SET command = (SELECT text FROM nasty);
UPDATE thread SET name = (SELECT text FROM nasty);
UPDATE counter SET name = name || (SELECT text FROM nasty), unit = (SELECT text FROM nasty);
UPDATE source_file SET path = path || (SELECT text FROM nasty);
UPDATE source_text SET text = (SELECT text FROM nasty);
UPDATE device SET name = (SELECT text FROM nasty);
UPDATE device_queue SET name = (SELECT text FROM nasty);
UPDATE device_work SET name = name || (SELECT text FROM nasty);
UPDATE device_buffer SET name = (SELECT text FROM nasty);
UPDATE advice SET subject = (SELECT text FROM nasty), evidence = (SELECT text FROM nasty);
UPDATE verdict SET technique = (SELECT text FROM nasty), counter = counter || (SELECT text FROM nasty);
INSERT INTO notice (run, message) SELECT 1, text FROM nasty;
