SET foreign_key_checks = 0, sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES';
CREATE TABLE `every_type` (
  `id` int(11) NOT NULL AUTO_INCREMENT,
  `created_at` datetime(6) DEFAULT NULL,
  `touched` timestamp(6) NULL DEFAULT current_timestamp(6) ON UPDATE current_timestamp(6),
  `odd_time` datetime DEFAULT NULL,
  `odd_day` date DEFAULT NULL,
  `span` time(6) DEFAULT NULL,
  `yr` year(4) DEFAULT NULL,
  `big` bigint(20) unsigned DEFAULT NULL,
  `filled` int(5) unsigned zerofill DEFAULT NULL,
  `num` decimal(65,30) DEFAULT NULL,
  `flt` float DEFAULT NULL,
  `dbl` double DEFAULT NULL,
  `flag` tinyint(1) DEFAULT NULL,
  `bits` bit(9) DEFAULT NULL,
  `txt` text DEFAULT NULL,
  `legacy` varchar(10) CHARACTER SET latin1 COLLATE latin1_swedish_ci DEFAULT NULL,
  `fixed_bin` binary(4) DEFAULT NULL,
  `bin` blob DEFAULT NULL,
  `choice` enum('2','1','x') DEFAULT NULL,
  `tags` set('a','b','c') DEFAULT NULL,
  `doc` longtext CHARACTER SET utf8mb4 COLLATE utf8mb4_bin DEFAULT NULL CHECK (json_valid(`doc`)),
  `uid` uuid DEFAULT NULL,
  `addr` inet6 DEFAULT NULL,
  `shape` geometry DEFAULT NULL,
  `order` varchar(30) DEFAULT 'default was applied',
  `a %:b "c` varchar(10) DEFAULT NULL,
  `hidden` int(11) INVISIBLE DEFAULT NULL,
  `doubled` bigint(20) GENERATED ALWAYS AS (`yr` * 2) STORED,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB AUTO_INCREMENT=6 DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
CREATE TABLE `line` (
  `id` int(11) NOT NULL,
  `order_id` int(11) NOT NULL,
  `item` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `order_id` (`order_id`),
  CONSTRAINT `line_ibfk_1` FOREIGN KEY (`order_id`) REFERENCES `orders` (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `line` VALUES
(7,4,'item 7'),
(8,4,'item 8'),
(15,8,'item 15'),
(16,8,'item 16'),
(23,12,'item 23'),
(24,12,'item 24'),
(31,16,'item 31'),
(32,16,'item 32'),
(39,20,'item 39'),
(40,20,'item 40'),
(47,24,'item 47'),
(48,24,'item 48');
CREATE TABLE `orders` (
  `id` int(11) NOT NULL,
  `status` varchar(10) NOT NULL,
  `total` decimal(8,2) DEFAULT NULL,
  PRIMARY KEY (`id`)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `orders` VALUES
(4,'open',4.25),
(8,'open',8.25),
(12,'open',12.25),
(16,'open',16.25),
(20,'open',20.25),
(24,'open',24.25);
CREATE TABLE `remark` (
  `id` int(11) NOT NULL,
  `order_id` int(11) DEFAULT NULL,
  `body` varchar(20) DEFAULT NULL,
  PRIMARY KEY (`id`),
  KEY `order_id` (`order_id`),
  CONSTRAINT `remark_ibfk_1` FOREIGN KEY (`order_id`) REFERENCES `orders` (`id`) ON DELETE SET NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
INSERT INTO `remark` VALUES
(1,NULL,'remark 1'),
(2,NULL,'remark 2'),
(3,NULL,'remark 3'),
(4,12,'remark 4'),
(5,NULL,'remark 5'),
(6,NULL,'remark 6'),
(7,NULL,'remark 7'),
(8,24,'remark 8');
CREATE TABLE `staged` (
  `position` int(11) DEFAULT NULL,
  `body` varchar(20) DEFAULT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_general_ci;
SET foreign_key_checks = 1;
